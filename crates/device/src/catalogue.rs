//! The devices that are built into the program.

use crate::{Device, Gpu};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../catalogue/", $name, ".toml")))),*] };
}

const FILES: &[(&str, &str)] = files![
    "h100",
    "a100",
    "v100",
    "gtx980ti",
    "gtx980",
    "k40c",
    "k20x",
    "k20c",
    "c2070",
    "m2050",
    "hd4600",
    "u280",
    "u55c",
    "u250",
    "aws-f2",
    "aws-f1",
    "n6001",
    "520n",
    "a10pl4",
    "de5-net",
    "s5-pcie-d8",
    "adm-pcie-7v3",
    "max3",
    "ecp5-85f"
];

const CPUS: &[(&str, &str)] =
    files!["epyc-9654", "xeon-8480", "ryzen-9950x", "e5-2650v3", "e5-2670", "e5-2700", "i5-4590", "i5-2400", "i7-870"];

fn files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    CPUS.iter().chain(FILES)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    files().map(|&(name, _)| name)
}

pub fn catalogue() -> impl Iterator<Item = Device> {
    names().filter_map(find)
}

/// An entry's TOML.
pub fn text_of(name: &str) -> Option<&'static str> {
    files().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, text)| text)
}

pub fn find(name: &str) -> Option<Device> {
    Device::parse(text_of(name)?).ok()
}

/// The entry for the card that its driver calls `driver_name`.
pub fn find_card(driver_name: &str) -> Option<Gpu> {
    catalogue().find_map(|device| match device {
        Device::Gpu(gpu) if gpu.matches.iter().any(|part| driver_name.contains(part)) => Some(*gpu),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use toml::{Table, Value};

    fn figures(prefix: &str, table: &Table, found: &mut Vec<String>) {
        for (key, value) in table {
            match value {
                Value::Table(inner) => figures(&format!("{prefix}{key}."), inner, found),
                Value::Integer(_) | Value::Float(_) if key != "format" => found.push(format!("{prefix}{key}")),
                _ => {}
            }
        }
    }

    fn mistake_in(name: &str, right: &str, wrong: &str) -> String {
        let text = text_of(name).unwrap();
        let line = text.lines().position(|line| line.starts_with(right)).unwrap() + 1;
        let mistake = Device::parse(&text.replacen(right, wrong, 1)).unwrap_err();
        assert_eq!(mistake.line as usize, line, "{mistake}");
        mistake.message
    }

    #[test]
    fn every_figure_has_a_source_and_every_source_a_figure() {
        for (name, text) in files() {
            let device = Device::parse(text).unwrap_or_else(|mistake| panic!("{name}: {mistake}"));
            assert_eq!(device.name(), *name);
            assert_eq!(Device::parse(&device.text()).as_ref(), Ok(&device));
            let mut all = Vec::new();
            figures("", &toml::from_str(text).unwrap(), &mut all);
            let cited: Vec<&String> = device.sources().iter().flat_map(|source| &source.figures).collect();
            let covers = |key: &str, figure: &str| figure == key || figure.starts_with(&format!("{key}."));
            for figure in &all {
                assert!(cited.iter().any(|key| covers(key, figure)), "{name}: `{figure}` has no source");
            }
            for key in cited {
                assert!(all.iter().any(|figure| covers(key, figure)), "{name}: there is no figure `{key}`");
            }
        }
    }

    #[test]
    fn a_mistake_is_named_by_line() {
        assert!(mistake_in("h100", "lanes = 128", "lanse = 128").contains("unknown field `lanse`"));
        assert!(mistake_in("h100", "lanes = 128", "lanes = 0").contains("above 0"));
        assert!(mistake_in("h100", "format = 1", "format = 2").contains("format 2"));
        assert!(mistake_in("u280", "channels = 32", "channels = \"many\"").contains("invalid type"));
        assert!(mistake_in("u280", "kind = \"fpga\"", "kind = \"asic\"").contains("`cpu`, `gpu`, `fpga`"));
        assert!(mistake_in("i5-4590", "vector_bytes = 32", "vector_bytes = 256").contains("16, 32 or 64"));
        assert!(mistake_in("de5-net", "fill = { lut = 0.85", "fill = { lut = 85").contains("at most 1"));
        assert!(mistake_in("i5-4590", "cores = 4", "cores = 0").contains("1 to 1024"));
        assert!(mistake_in("i5-4590", "l2_bytes = 262_144", "l2_bytes = 256").contains("in bytes"));
        assert!(mistake_in("i5-4590", "memory_gbs = 14", "memory_gbs = nan").contains("above 0"));
    }

    #[test]
    fn a_card_is_found_by_its_drivers_name() {
        assert_eq!(find_card("NVIDIA H100 80GB HBM3").unwrap().name, "h100");
        assert_eq!(find_card("NVIDIA H100 PCIe"), None);
    }
}
