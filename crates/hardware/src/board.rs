//! A circuit on the ULX3S board: a clock, block RAM for its arrays, and a serial bridge to the host.

use crate::Circuit;
use loopmill_ir::ArrayId;

pub const PINS: &str = include_str!("../board/ulx3s.lpf");
pub const HOST_PY: &str = include_str!("../board/host.py");

const PARTS: [(&str, &str); 4] = [
    ("lm_bank.v", include_str!("../board/lm_bank.v")),
    ("lm_bridge.v", include_str!("../board/lm_bridge.v")),
    ("lm_clock.v", include_str!("../board/lm_clock.v")),
    ("lm_serial.v", include_str!("../board/lm_serial.v")),
];

const CRYSTAL_MHZ: f64 = 25.0;
/// An address has so many bits within its bank. Those above name the bridge's port, of which the registers have the first.
const BANK_BITS: u32 = 24;
const ALIGNMENT: u64 = 4096;
/// Of a block RAM at its widest.
const BLOCK_WORDS: u64 = 512;

/// A setting of the PLL.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    times: u32,
    over: u32,
}

impl Clock {
    /// The fastest up to `mhz`. The data sheet lets the oscillator run at 400 to 800 MHz.
    pub fn at_most(mhz: f64) -> Option<Self> {
        let all = (16..=32).flat_map(|times| (2..=128).map(move |over| Self { times, over }));
        all.filter(|clock| clock.mhz() <= mhz).max_by(|a, b| a.mhz().total_cmp(&b.mhz()))
    }

    pub fn mhz(self) -> f64 {
        CRYSTAL_MHZ * f64::from(self.times) / f64::from(self.over)
    }

    /// With 25 cycles a bit, their rounding changes the rate by at most 2%.
    pub fn baud(self) -> u32 {
        [3_000_000, 1_000_000].into_iter().find(|&baud| self.mhz() * 1e6 >= 25.0 * f64::from(baud)).unwrap_or(115_200)
    }
}

/// One memory. It holds all arrays that its masters reach, so that no master needs a second.
#[derive(Default)]
struct Bank {
    masters: Vec<usize>,
    arrays: Vec<(ArrayId, u64)>,
}

impl Bank {
    fn bytes(&self) -> u64 {
        self.arrays.iter().map(|own| own.1).sum()
    }
}

pub struct Board<'a> {
    circuit: &'a Circuit,
    banks: Vec<Bank>,
}

impl<'a> Board<'a> {
    pub fn new(circuit: &'a Circuit, bytes_of: impl Fn(ArrayId) -> u64) -> Self {
        let mut banks: Vec<Bank> = Vec::new();
        for (master, reached) in circuit.masters.iter().enumerate() {
            let mut bank = Bank::default();
            for shared in banks.extract_if(.., |own| own.arrays.iter().any(|array| reached.contains(&array.0))) {
                bank.masters.extend(shared.masters);
                bank.arrays.extend(shared.arrays);
            }
            for &array in reached {
                if bank.arrays.iter().all(|own| own.0 != array) {
                    bank.arrays.push((array, bytes_of(array).max(1).next_multiple_of(ALIGNMENT)));
                }
            }
            bank.masters.push(master);
            banks.push(bank);
        }
        Self { circuit, banks }
    }

    pub fn top(&self) -> String {
        format!("{}_ulx3s", self.circuit.name)
    }

    /// The block RAM that the arrays take.
    pub fn bytes(&self) -> u64 {
        self.banks.iter().map(|bank| self.words(bank) * u64::from(self.circuit.bus_bytes)).sum()
    }

    /// For the circuit and for the bridge alike. An array that no master reaches has none.
    pub fn address(&self, array: ArrayId) -> Option<u64> {
        self.banks.iter().zip(1u64..).find_map(|(bank, port)| {
            let before = &bank.arrays[..bank.arrays.iter().position(|own| own.0 == array)?];
            Some((port << BANK_BITS) + before.iter().map(|own| own.1).sum::<u64>())
        })
    }

    /// All its Verilog by file name, the top module first.
    pub fn files(&self, clock: Clock) -> Vec<(String, String)> {
        let parts = PARTS.iter().map(|&(name, text)| (name.to_owned(), text.to_owned()));
        let top = (format!("{}.v", self.top()), self.verilog(clock));
        [top].into_iter().chain(parts).chain(self.circuit.files.iter().cloned()).collect()
    }

    fn words(&self, bank: &Bank) -> u64 {
        (bank.bytes() / u64::from(self.circuit.bus_bytes)).next_multiple_of(BLOCK_WORDS)
    }

    fn verilog(&self, clock: Clock) -> String {
        let (kernel, top, ports) = (&self.circuit.name, self.top(), 1 + self.banks.len());
        let (Clock { times, over }, mhz, baud) = (clock, clock.mhz(), clock.baud());
        let bit_cycles = (mhz * 1e6 / f64::from(baud)).round();
        let (mut banks, mut masters) = (String::new(), String::new());
        for (bank, port) in self.banks.iter().zip(1..) {
            banks += &self.bank(bank, port);
            for (master, place) in bank.masters.iter().zip(1..) {
                masters += &self.master(*master, port, place);
            }
        }
        format!(
            "// {kernel} on the ULX3S at {mhz:.2} MHz. lm_bridge.v describes its serial line, of {baud} baud.
module {top} #(
    parameter BIT_CYCLES = {bit_cycles}
) (
    input  wire clk_25mhz,
    input  wire rx,
    output wire tx
);
    localparam PORTS = {ports};

    wire clk, unsteady, reset;
    wire [23:0] address;
    wire [31:0] wdata;
    wire [PORTS-1:0] awvalid, awready, wvalid, wready, bvalid, arvalid, arready, rvalid;
    wire [32*PORTS-1:0] rdata;
    lm_clock #(.TIMES({times}), .OVER({over})) clock (.crystal(clk_25mhz), .clk(clk), .reset(unsteady));
    lm_bridge #(.PORTS(PORTS), .BIT_CYCLES(BIT_CYCLES)) bridge (
        .clk(clk), .reset(unsteady), .rx(rx), .tx(tx), .resets(reset), .address(address), .wdata(wdata),
        .awvalid(awvalid), .awready(awready), .wvalid(wvalid), .wready(wready), .bvalid(bvalid),
        .arvalid(arvalid), .arready(arready), .rvalid(rvalid), .rdata(rdata)
    );
{banks}
    {kernel} kernel (
        .ap_clk(clk), .ap_rst_n(!reset),{masters}
        .s_axi_control_awvalid(awvalid[0]), .s_axi_control_awready(awready[0]), .s_axi_control_awaddr(address[11:0]),
        .s_axi_control_wvalid(wvalid[0]), .s_axi_control_wready(wready[0]), .s_axi_control_wdata(wdata),
        .s_axi_control_wstrb(4'hf), .s_axi_control_bvalid(bvalid[0]), .s_axi_control_bready(1'b1),
        .s_axi_control_arvalid(arvalid[0]), .s_axi_control_arready(arready[0]), .s_axi_control_araddr(address[11:0]),
        .s_axi_control_rvalid(rvalid[0]), .s_axi_control_rready(1'b1), .s_axi_control_rdata(rdata[31:0])
    );
endmodule
"
        )
    }

    /// The signals of a bank that are apart for each master: name, width, and what the bridge gives it.
    fn signals(&self, port: usize) -> Vec<(&'static str, u32, Option<String>)> {
        let bytes = self.circuit.bus_bytes;
        let strobes = format!("{bytes}'hf << {{address[{}:2], 2'b0}}", bytes.ilog2() - 1);
        let driven = ["arvalid", "awvalid", "wvalid"].map(|name| (name, 1, format!("{name}[{port}]")));
        let addresses = ["araddr", "awaddr"].map(|name| (name, 64, "{40'b0, address}".to_owned()));
        let beat = [
            ("arlen", 8, "8'b0".to_owned()),
            ("wdata", 8 * bytes, format!("{{{}{{wdata}}}}", bytes / 4)),
            ("wstrb", bytes, strobes),
            ("wlast", 1, "1'b1".to_owned()),
        ];
        let given = driven.into_iter().chain(addresses).chain(beat).map(|own| (own.0, own.1, Some(own.2)));
        given.chain(["arready", "rvalid", "awready", "wready", "bvalid"].map(|name| (name, 1, None))).collect()
    }

    fn bank(&self, bank: &Bank, port: usize) -> String {
        let (masters, bytes, words) = (1 + bank.masters.len() as u32, self.circuit.bus_bytes, self.words(bank));
        let (bus, last_bit) = (8 * bytes, bytes.ilog2() - 1);
        let mut text = format!("\n    // Port {port}: the bridge, and the masters {:?}.\n", bank.masters);
        let mut pins = Vec::new();
        for (name, width, given) in self.signals(port) {
            text += &format!("    wire [{}:0] bank{port}_{name};\n", masters * width - 1);
            text += &match given {
                Some(given) => format!("    assign bank{port}_{name}[0+:{width}] = {given};\n"),
                None => format!("    assign {name}[{port}] = bank{port}_{name}[0];\n"),
            };
            pins.push(format!(".{name}(bank{port}_{name})"));
        }
        let pins = rows(&pins);
        text + &format!(
            "    wire bank{port}_rlast;
    wire [{bus}-1:0] bank{port}_rdata;
    assign rdata[32*{port}+:32] = bank{port}_rdata[32*address[{last_bit}:2]+:32];
    lm_bank #(.BUS({bus}), .WORDS({words}), .MASTERS({masters})) bank{port} ({pins}
        .clk(clk), .reset(reset), .rlast(bank{port}_rlast), .rdata(bank{port}_rdata)
    );
"
        )
    }

    /// The circuit's pins for a master, which has that `place` at its bank.
    fn master(&self, master: usize, port: usize, place: u32) -> String {
        let part = |(name, width, _)| (name, format!("bank{port}_{name}[{}+:{width}]", place * width));
        let shared = ["rlast", "rdata"].map(|name| (name, format!("bank{port}_{name}")));
        let ids = ["rid", "bid"].map(|name| (name, "1'b0".to_owned()));
        let pins = self.signals(port).into_iter().map(part).chain(shared).chain(ids);
        rows(&pins.map(|(name, signal)| format!(".m_axi_gmem{master}_{name}({signal})")).collect::<Vec<_>>())
    }
}

fn rows(pins: &[String]) -> String {
    pins.chunks(3).map(|row| format!("\n        {},", row.join(", "))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_close_below_its_limit_and_its_serial_line_close_to_its_rate() {
        for limit in (40..2000).map(|tenths| f64::from(tenths) / 10.0) {
            let clock = Clock::at_most(limit).unwrap();
            assert!(clock.mhz() <= limit && clock.mhz() > 0.95 * limit, "{limit}: {clock:?}");
            let cycles = clock.mhz() * 1e6 / f64::from(clock.baud());
            assert!((cycles.round() / cycles - 1.0).abs() <= 0.02, "{limit}: {cycles}");
        }
        assert_eq!(Clock::at_most(80.0).unwrap().mhz(), 80.0);
        assert!(Clock::at_most(3.0).is_none());
    }
}
