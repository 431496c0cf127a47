//! What makes a split a library: its header, and the functions behind that.

use super::{Driver, GRID, part_symbol};
use crate::expression::{c_type, identifier};
use loopmill_lower::mpi::Design;

pub struct Library<'a> {
    /// An identifier.
    pub name: &'a str,
    pub design: &'a Design,
    /// The bits of the vectors that each part has code for, the narrowest first.
    pub widths: &'a [u32],
}

impl Library<'_> {
    /// The function of a part for vectors of so many bits.
    pub fn variant(number: usize, bits: u32) -> String {
        format!("{}_{bits}", part_symbol(number))
    }

    /// Each scalar's type and name.
    fn scalars(&self) -> impl Iterator<Item = (&'static str, String)> {
        let kernel = &self.design.driver;
        let scalars = kernel.scalars.iter().enumerate();
        scalars.map(|(at, own)| (c_type(kernel.values.ty(own.value)), identifier(&own.name, &format!("s{at}"))))
    }

    fn parameters(&self) -> String {
        self.scalars().map(|(ty, name)| format!(", {ty} {name}")).collect()
    }

    /// What a harness with the array `scalars` passes after the communicator.
    pub fn arguments(&self, scalars: &str) -> String {
        self.scalars().enumerate().map(|(at, (ty, _))| format!(", *({ty} *){scalars}[{at}]")).collect()
    }

    pub fn header(&self) -> String {
        let kernel = &self.design.driver;
        let arrays = kernel.argument_arrays().into_iter().map(|array| {
            let name: String = kernel[array].name.chars().filter(|&c| c != '*' && c != '/').collect();
            match self.design.layout.get(&array) {
                Some(at) => format!("\n   \"{name}\" is split along its subscript {}", at + 1),
                None => format!("\n   \"{name}\" is whole on every rank"),
            }
        });
        let named = include_str!("public.h").replace("NAME", self.name);
        named.replace("@SCALARS@", &self.parameters()).replace("@ARRAYS@", &arrays.collect::<String>())
    }

    /// The files of the folder `host`.
    pub fn files(&self, driver: &Driver) -> Vec<(&'static str, String)> {
        let prelude = crate::cpu::alone(&self.design.driver, &driver.checks);
        let own = [
            ("public.c", include_str!("public.c").replace("NAME", self.name)),
            ("machine.h", include_str!("../library/host/machine.h").to_owned()),
            ("design.h", self.design()),
            ("driver.c", format!("#include \"driver.h\"\n{prelude}\n{}", driver.source)),
        ];
        GRID.into_iter().map(|(name, text)| (name, text.to_owned())).chain(own).collect()
    }

    fn design(&self) -> String {
        let kept =
            self.scalars().enumerate().map(|(at, (_, name))| format!("memcpy(to[{at}], &{name}, sizeof {name}); "));
        let mut text = format!(
            "#define LM_WIDEST {}\n#define LM_SCALAR_COUNT {}\n#define LM_PARAMETERS {}\n#define LM_KEEP_SCALARS(to) {}
#include \"machine.h\"\n\ntypedef void lm_part(void *const *scalars, void *const *arrays, int threads);\n",
            self.widths.last().unwrap_or(&128),
            self.scalars().count(),
            self.parameters(),
            kept.collect::<String>(),
        );
        for number in 0..self.design.parts.len() {
            let variants: Vec<String> = self.widths.iter().map(|&bits| Self::variant(number, bits)).collect();
            text += &format!(
                "\nlm_part {};\n#define LM_PART{number}(bits) {symbol}_##bits
void {symbol}(void *const *scalars, void *const *arrays, int threads)\n{{\n    LM_BEST(LM_PART{number})(scalars, arrays, threads);\n}}\n",
                variants.join(", "),
                symbol = part_symbol(number),
            );
        }
        text
    }
}
