"""Circuits in Stim's language. The names are written out, so that an instruction that Stim adds changes no case."""

from pathlib import Path

# From `stim gen`, and kept as text because its output may change.
CODES = {file.stem: file.read_text() for file in sorted(Path(__file__).with_name("codes").glob("*.stim"))}

_ONE_QUBIT = """
    I X Y Z H H_XY H_YZ H_NXY H_NXZ H_NYZ S S_DAG SQRT_X SQRT_X_DAG SQRT_Y SQRT_Y_DAG C_XYZ C_ZYX C_NXYZ C_XNYZ C_XYNZ
    C_NZYX C_ZNYX C_ZYNX R RX RY
""".split()  # noqa: SIM905
_TWO_QUBITS = """
    II CX CY CZ XCX XCY XCZ YCX YCY YCZ SWAP ISWAP ISWAP_DAG CXSWAP SWAPCX CZSWAP SQRT_XX SQRT_XX_DAG SQRT_YY
    SQRT_YY_DAG SQRT_ZZ SQRT_ZZ_DAG
""".split()  # noqa: SIM905
# With the numbers of qubits and of probabilities.
_NOISE = dict.fromkeys(("X_ERROR", "Y_ERROR", "Z_ERROR", "DEPOLARIZE1", "I_ERROR", "HERALDED_ERASE"), (1, 1))
_NOISE |= {"DEPOLARIZE2": (2, 1), "II_ERROR": (2, 1), "PAULI_CHANNEL_1": (1, 3), "PAULI_CHANNEL_2": (2, 15)}
_NOISE |= {"HERALDED_PAULI_CHANNEL_1": (1, 4)}
_MEASUREMENTS = dict.fromkeys(("M", "MX", "MY", "MR", "MRX", "MRY"), 1) | dict.fromkeys(("MXX", "MYY", "MZZ"), 2)
_FEEDBACK = ("CX {b} {q}", "CY {b} {q}", "CZ {b} {q}", "CZ {q} {b}", "XCZ {q} {b}", "YCZ {q} {b}", "CZ {b} rec[-5]")
_OTHERS = ("MPP", "SPP", "SPP_DAG", "MPAD", "E", "DETECTOR", "OBSERVABLE_INCLUDE", "feedback") * 3
_NAMES = (*_ONE_QUBIT, *_TWO_QUBITS, *_NOISE, *_MEASUREMENTS, *_OTHERS, "TICK", "SHIFT_COORDS", "QUBIT_COORDS")
_QUBITS = (0, 1, 2, 3, 5, 9, 70)
_LOOK_BACK = 4

CORNERS = """
    H 0 1 2
    M 0 !1
    CZ rec[-1] rec[-2]
    CZ sweep[0] rec[-1] sweep[1] sweep[2] 2 sweep[1]
    CX sweep[4] 1 rec[-2] 3 0 4
    H
    M
    MPP
    X_ERROR(0.5)
    DETECTOR
    OBSERVABLE_INCLUDE(3)
    E(0.25)
    ELSE_CORRELATED_ERROR(0.5) X1 X1 Z2 Y4
    MPP(0.125) X0*X0 !Z1*Z2*Z1 X2*Z2*X2*Z2 X0*Z0*X1*Z1
    SPP X3*Y4*X3 Z0*Z0
    MPAD(0.25) 1 0
    M(0.0625) 2 2 !2
    X_ERROR(1) 3
    DEPOLARIZE1(0) 4
    CX 0 1 1 2 2 0
    REPEAT 3 {
        TICK
    }
    MR 3 3 4
    DETECTOR rec[-1] rec[-1] rec[-3]
    OBSERVABLE_INCLUDE(0) rec[-4] X0 Z1
"""
NO_MEASUREMENT = "H 0 3 \n CX 0 1 3 6 \n DEPOLARIZE1(0.2) 0 1 2 6 \n REPEAT 3 { \n SQRT_X 3 \n X_ERROR(0.1) 4 \n }"


def random_text(draws):
    """Every instruction at least once, some of them in nested loops."""
    lines, depth = ["RX 0 5", "M(0.25) 0 1 !2 5 9"], 0
    for name in draws.some(_NAMES, len(_NAMES)):
        if depth < 3 and draws.share() < 0.08:
            lines.append(f"REPEAT {1 + draws.below(4)} {{")
            depth += 1
        lines.append(_instruction(name, draws))
        if depth and draws.share() < 0.15:
            lines.append("}")
            depth -= 1
    return "\n".join([*lines, *"}" * depth, "M " + " ".join(map(str, _QUBITS)), "DETECTOR rec[-1]"])


def _instruction(name, draws):
    # One instruction in twelve is empty.
    repeats = range((1 + draws.below(3)) * bool(draws.below(12)))

    def sign():
        return draws.pick(("", "", "!"))

    def qubits(width, prefix=str):
        return " ".join(f"{prefix()}{qubit}" for _ in repeats for qubit in draws.some(_QUBITS, width))

    def chances(count):
        scale = draws.pick((0.002, 0.05, 0.3, 0.9)) / count
        return f"({', '.join(f'{scale * draws.share():.6f}' for _ in range(count))})"

    def paulis():
        factors = [f"{draws.pick('XYZ')}{qubit}" for qubit in draws.some(_QUBITS, 1 + draws.below(3))]
        # A factor that comes twice keeps the product Hermitian.
        twice = [f"{draws.pick('XYZ')}{draws.pick(_QUBITS)}"] * (draws.below(3) == 0)
        return twice + factors + twice

    def record():
        return f"rec[-{1 + draws.below(_LOOK_BACK)}]"

    if name in _ONE_QUBIT or name in _TWO_QUBITS:
        return f"{name}{draws.pick(('', '', '[tag]'))} {qubits(1 + (name in _TWO_QUBITS))}"
    if name in _NOISE:
        return f"{name}{chances(_NOISE[name][1])} {qubits(_NOISE[name][0])}"
    if name in _MEASUREMENTS:
        return f"{name}{chances(1) * draws.below(2)} {qubits(_MEASUREMENTS[name], sign)}"
    match name:
        case "MPP" | "SPP" | "SPP_DAG":
            noise = chances(1) * draws.below(2) * (name == "MPP")
            return f"{name}{noise} " + " ".join(sign() + "*".join(paulis()) for _ in repeats)
        case "MPAD":
            return f"MPAD{chances(1) * draws.below(2)} " + " ".join(draws.pick("01") for _ in repeats)
        case "E":
            links = ["E"] + ["ELSE_CORRELATED_ERROR" for _ in repeats]
            return "\n".join(f"{link}{chances(1)} {' '.join(paulis())}" for link in links)
        case "DETECTOR":
            return "DETECTOR(1, 2) " + " ".join(record() for _ in repeats)
        case "OBSERVABLE_INCLUDE":
            return f"{name}({draws.below(3)}) " + " ".join([record() for _ in repeats] + paulis() * draws.below(2))
        case "feedback":
            bits = (record() if draws.below(4) else "sweep[3]" for _ in range(3))
            return "\n".join(draws.pick(_FEEDBACK).format(b=bit, q=draws.pick(_QUBITS)) for bit in bits)
    return {"TICK": "TICK", "SHIFT_COORDS": "SHIFT_COORDS(0, 1)", "QUBIT_COORDS": "QUBIT_COORDS(1, 2) 11"}[name]
