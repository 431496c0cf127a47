"""Runs the circuit that `loopmill emit` wrote to this folder on Icarus, and writes each array to NAME.out.

Usage: bus.py TOP [SCALAR=VALUE]...
"""

import itertools
import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

AP_START, AP_DONE, AP_IDLE = 1, 2, 4


def pause_at_random(model: Any, seeds: Iterator[int]) -> None:
    writes, reads = model.write_if, model.read_if
    for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
        channel.set_pause_generator(itertools.cycle(random.Random(next(seeds)).choices([True, False], k=97)))


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def run(dut: Any) -> None:
    top = Path(f"rtl/{dut._name}.v").read_text()
    heading = re.findall(r"^//\s+(0x\w+)\s+(\w+), \d+ bits(; its address)?", top, re.MULTILINE)
    timing = {"clock": dut.ap_clk, "reset": dut.ap_rst_n, "reset_active_level": False}
    dut.ap_rst_n.value = 0
    host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), **timing)
    memories: list[AxiRam] = []
    for prefix in re.findall(r"output wire (m_axi_\w+)_arvalid", top):
        shared = memories[0].mem if memories else None
        memories.append(AxiRam(AxiBus.from_prefix(dut, prefix), size=1 << 40, mem=shared, **timing))
    seeds = itertools.count()
    for model in (host, *memories):
        pause_at_random(model, seeds)
    Clock(dut.ap_clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.ap_clk, 4)
    dut.ap_rst_n.value = 1

    scalars = dict(pair.split("=") for pair in os.environ["SCALARS"].split())
    arrays = []
    for number, (offset, name, is_array) in enumerate(heading, 1):
        if is_array:
            address = number << 32 | 0x3000
            await host.write_qword(int(offset, 16), address)
            for file in Path("inputs").glob(f"*_{name}.bin"):
                memories[0].write(address, file.read_bytes())
                arrays.append((name, address, file.stat().st_size))
        else:
            await host.write_dword(int(offset, 16), int(scalars[name]))
    assert await host.read_dword(0) == AP_IDLE
    await host.write_dword(0, AP_START)
    while not await host.read_dword(0) & AP_DONE:
        await ClockCycles(dut.ap_clk, 50)
    assert await host.read_dword(0) == AP_IDLE
    for name, address, size in arrays:
        Path(f"{name}.out").write_bytes(memories[0].read(address, size))


if __name__ == "__main__":
    runner, settings = get_runner("icarus"), {"SCALARS": " ".join(sys.argv[2:])}
    runner.build(sources=sorted(Path("rtl").glob("*.v")), hdl_toplevel=sys.argv[1], timescale=("1ns", "1ps"))
    runner.test(test_module=Path(__file__).stem, hdl_toplevel=sys.argv[1], test_dir=Path.cwd(), extra_env=settings)
