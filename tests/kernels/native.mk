# The kernels' own checks, built without Python: under the sanitizers, and for Arm under an emulator.
.PHONY: sanitize neon-check

# $(1): build folder, $(2): CMake options
build_kernel_check = export PATH="$(abspath $(VENV))/bin:$$PATH"; \
	cmake -S tests/kernels -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)

sanitize: $(VENV)/.builders
	$(call build_kernel_check,build/sanitize,\
		-DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
	build/sanitize/kernel_check > build/sanitize/digest
	build/sanitize/noise_check >> build/sanitize/digest
	build/sanitize/mps_check >> build/sanitize/digest
	build/sanitize/lane_check >> build/sanitize/digest
	build/sanitize/gradient_check >> build/sanitize/digest
	build/sanitize/frame_check >> build/sanitize/digest
	build/sanitize/near_clifford_check >> build/sanitize/digest

# The digest covers every bit of every result, so equal digests mean that Arm and this machine agree bitwise.
neon-check: sanitize
	$(call build_kernel_check,build/neon,-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_CXX_FLAGS=-O2 -DCMAKE_EXE_LINKER_FLAGS=-static)
	qemu-aarch64 build/neon/kernel_check > build/neon/digest
	qemu-aarch64 build/neon/noise_check >> build/neon/digest
	qemu-aarch64 build/neon/mps_check >> build/neon/digest
	qemu-aarch64 build/neon/lane_check >> build/neon/digest
	qemu-aarch64 build/neon/gradient_check >> build/neon/digest
	qemu-aarch64 build/neon/frame_check >> build/neon/digest
	qemu-aarch64 build/neon/near_clifford_check >> build/neon/digest
	diff build/sanitize/digest build/neon/digest
