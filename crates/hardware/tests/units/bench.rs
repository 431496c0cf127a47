//! Units side by side in one module, `bench`, with 64 bits of its ports for each input and result.

use crate::cases::Case;
use crate::operands::Stimulus;
use loopmill_hardware::units::sources;
use loopmill_ir::Type;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

fn bits(ty: Type) -> usize {
    if ty == Type::Bool { 1 } else { 8 * ty.bytes() }
}

/// Writes the bench and all that it needs into `folder`, and returns the files' names.
pub fn write(cases: &[Case], folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    let mut save = |name: String, text: &str| {
        fs::write(folder.join(&name), text).unwrap();
        files.push(name);
    };
    save("bench.v".into(), &module(cases));
    // The behavioural forms are copies under other names, so that one build has both.
    let modelled: BTreeSet<_> = cases.iter().filter(|case| case.behavioural).map(|case| case.unit.module).collect();
    for (name, text) in sources(cases.iter().map(|case| case.unit.module)) {
        let module = name.trim_end_matches(".v");
        let defined = |text: &str| format!("`define LM_BEHAVIOURAL\n{text}`undef LM_BEHAVIOURAL\n");
        if module == "lm_float_behavioural" && !modelled.is_empty() {
            save(name.into(), &defined(text));
            continue;
        }
        save(name.into(), text);
        if modelled.contains(module) {
            save(format!("{module}_model.v"), &defined(&text.replace(module, &format!("{module}_model"))));
        }
    }
    files
}

fn module(cases: &[Case]) -> String {
    let (inputs, outputs) = (8 * size_of::<Stimulus>() - 1, 64 * cases.len() - 1);
    let mut text = format!("module bench (input clk, input [{inputs}:0] stimulus, output [{outputs}:0] results);\n");
    text += "    wire unused = &stimulus;\n";
    for (index, case) in cases.iter().enumerate() {
        let parameters: Vec<_> = case.unit.parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
        let parameters = if parameters.is_empty() { String::new() } else { format!("#({})", parameters.join(", ")) };
        let suffix = if case.behavioural { "_model" } else { "" };
        write!(text, "    {}{suffix} {parameters} unit{index} (.clk(clk), .en(stimulus[0])", case.unit.module).unwrap();
        for (port, &(_, ty, word)) in ["a", "b", "c"].iter().zip(&case.operands) {
            let (at, width) = (64 * word, bits(ty));
            let sign = if ty.is_signed_int() { format!("stimulus[{}]", at + width - 1) } else { "1'b0".to_owned() };
            let fill = case.widened.map_or(String::new(), |wide| format!("{{{}{{{sign}}}}}, ", bits(wide) - width));
            write!(text, ", .{port}({{{fill}stimulus[{at}+:{width}]}})").unwrap();
        }
        let (at, width) = (64 * index, bits(case.ty));
        writeln!(text, ", .y(results[{at}+:{width}]));").unwrap();
        if width < 64 {
            writeln!(text, "    assign results[{}+:{}] = 0;", at + width, 64 - width).unwrap();
        }
    }
    text + "endmodule\n"
}
