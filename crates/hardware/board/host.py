"""Runs the kernel on a ULX3S that holds its bitstream, through the board's serial line.

It loads the arrays in inputs/, sets the registers that board.json lists, and writes the arrays to outputs/.
"""

import argparse
import json
import os
import select
import sys
import termios
import time
import tty
from pathlib import Path
from typing import Any

# The commands of lm_bridge.v, and the bits of the kernel's first register.
ADDRESS, WRITE, READ, RESET = range(4)
AP_START, AP_DONE = 1, 2


class BoardError(Exception):
    """The run cannot go on."""


def command(code: int, value: int) -> bytes:
    return bytes([*(value >> shift & 0x7F for shift in (0, 7, 14, 21)), 0x80 | code << 4 | value >> 28])


class Bridge:
    def __init__(self, port: str, baud: int, patience: float) -> None:
        speed = getattr(termios, f"B{baud}", baud)
        self.patience = patience
        self.line = os.open(port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        tty.setraw(self.line)
        modes = termios.tcgetattr(self.line)
        modes[0], modes[2], modes[4:6] = 0, termios.CS8 | termios.CREAD | termios.CLOCAL, [speed, speed]
        termios.tcsetattr(self.line, termios.TCSANOW, modes)
        self.send(command(RESET, 0))
        # What an interrupted run had asked for may still be on its way.
        deadline = time.monotonic() + patience
        while select.select([self.line], [], [], 0.2)[0] and os.read(self.line, 4096):
            if time.monotonic() > deadline:
                raise BoardError("the line does not fall silent; is this folder's bitstream loaded?")

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            if not select.select([], [self.line], [], self.patience)[1]:
                raise BoardError("the line takes no more data")
            rest = rest[os.write(self.line, rest) :]

    def write(self, address: int, data: bytes) -> None:
        words = (int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4))
        self.send(command(ADDRESS, address) + b"".join(command(WRITE, word) for word in words))

    def read(self, address: int, size: int) -> bytes:
        words, data = (size + 3) // 4, bytearray()
        self.send(command(ADDRESS, address) + command(READ, words))
        while len(data) < 4 * words:
            if not select.select([self.line], [], [], self.patience)[0] or not (part := os.read(self.line, 4096)):
                raise BoardError("the board does not answer; is this folder's bitstream loaded?")
            data += part
        return bytes(data[:size])

    def number(self, address: int, size: int, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)


def split_npy(path: Path, array: dict[str, Any]) -> tuple[bytes, bytes]:
    """A file's header and its elements, which must be those that the circuit expects."""
    content = path.read_bytes()
    start = len(content) - array["bytes"]
    header = content[: max(start, 0)]
    is_whole = header.startswith(b"\x93NUMPY\x01") and start == 10 + int.from_bytes(header[8:10], "little")
    if not is_whole or f"'{array['type']}'".encode() not in header or b"'fortran_order': False" not in header:
        raise BoardError(f"{path} must hold {array['bytes']} bytes of {array['type']}, in C's order")
    return header, content[start:]


def run(folder: Path, port: str, patience: float) -> None:
    board = json.loads((folder / "board.json").read_text())
    inputs = [(array, *split_npy(folder / "inputs" / array["file"], array)) for array in board["arrays"]]
    bridge = Bridge(port, board["baud"], patience)
    for array, _, elements in inputs:
        bridge.write(array["address"], elements)
    for register in board["registers"]:
        bridge.write(register["offset"], register["value"].to_bytes(register["bytes"], "little"))
    bridge.write(0, bytes([AP_START]))
    while not bridge.number(0, 4) & AP_DONE:
        time.sleep(0.01)
    if check := bridge.number(board["reports"], 4):
        value = bridge.number(board["reports"] + 4, 8, signed=True)
        raise BoardError(f"the run-time check at line {board['checks'][check - 1]} of the C failed on {value}")
    cycles = bridge.number(board["reports"] + 12, 8)
    results = {array["file"]: header + bridge.read(array["address"], array["bytes"]) for array, header, _ in inputs}
    (folder / "outputs").mkdir(exist_ok=True)
    for name, content in results.items():
        draft = folder / "outputs" / f".{name}"
        draft.write_bytes(content)
        draft.replace(draft.with_name(name))
    print(f"{cycles} cycles at {board['mhz']:g} MHz; the arrays are in {folder / 'outputs'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", help="the serial line, such as /dev/ttyUSB0")
    parser.add_argument("--patience", type=float, default=5, metavar="SECONDS", help="how long to wait for an answer")
    options = parser.parse_args()
    try:
        run(Path(__file__).parent, options.port, options.patience)
    except (BoardError, OSError, termios.error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
