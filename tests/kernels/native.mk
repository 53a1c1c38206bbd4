# The kernels' own checks, built without Python: under the sanitizers, and for Arm under an emulator.
.PHONY: sanitize neon-check clang-check
CLANG ?= clang++-16

# $(1): build folder, $(2): CMake options
build_kernel_check = export PATH="$(abspath $(VENV))/bin:$$PATH"; \
	cmake -S tests/kernels -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)

# $(1): build folder, $(2): what runs its programs
write_digest = set -e; for check in kernel noise mps lane gradient frame near_clifford; do \
	$(2) $(1)/$${check}_check; done > $(1)/digest

sanitize: $(VENV)/.builders
	$(call build_kernel_check,build/sanitize,\
		-DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
	$(call write_digest,build/sanitize)

# The digest covers every bit of every result, so equal digests mean that Arm and this machine agree bitwise.
neon-check: sanitize
	$(call build_kernel_check,build/neon,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS=-O2 -DCMAKE_EXE_LINKER_FLAGS=-static)
	$(call write_digest,build/neon,qemu-aarch64)
	diff build/sanitize/digest build/neon/digest

clang-check: sanitize
	$(call build_kernel_check,build/clang,-DCMAKE_CXX_COMPILER=$(CLANG) -DCMAKE_CXX_FLAGS=-O2)
	$(call write_digest,build/clang)
	diff build/sanitize/digest build/clang/digest
