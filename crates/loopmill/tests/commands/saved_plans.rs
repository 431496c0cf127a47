//! `explore --save`, and `--plan` in the other commands.

use crate::sandbox::{HEAT, Sandbox, number};
use serde_json::json;

/// As format 1 was first written. Every later version must follow it.
const FORMAT_1: &str = r#"format = 1
kernel = "heat"
fingerprint = "c9f113ff829d9ca6"
target = "rtl"
device = "de5-net"
exact = true
fix = ["n"]

[set]
depth = 4
lanes = 2
lut = "50%"
place = "dram"
select = "off"
units = 1
"#;

fn with_plan(source: &str, plan: &str) -> Sandbox {
    let sandbox = Sandbox::with(source);
    sandbox.write("plan.toml", plan);
    sandbox
}

#[test]
fn a_stored_plan_is_followed_by_every_command() {
    let sandbox = with_plan(HEAT, FORMAT_1);
    let written_out = "--device de5-net --exact --fix n --set depth=4 --set lanes=2 --set place=dram --set select=off";
    let explanation = sandbox.json("explain kernel.c --no-ladder --plan plan.toml");
    assert_eq!([&explanation["plan"]["lanes"], &explanation["plan"]["depth"]], [2, 4]);
    assert_eq!(
        explanation,
        sandbox.json(&format!("explain kernel.c --no-ladder {written_out} --set units=1 --set lut=50%"))
    );
    assert_eq!(sandbox.json("explain kernel.c --no-ladder --plan plan.toml --set lanes=1")["plan"]["lanes"], 1);
    assert_eq!(sandbox.json("explain kernel.c --no-ladder --plan plan.toml --device max3")["device"], "max3");

    let top = |options: &str, folder: &str| {
        sandbox.text(&format!("emit kernel.c --target verilog -o {folder} {options}"));
        let is_verilog = |path: &std::path::PathBuf| path.extension().is_some_and(|own| own == "v");
        let files = std::fs::read_dir(sandbox.path(folder).join("rtl")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(is_verilog).map(|path| std::fs::read(path).unwrap()).collect::<std::collections::BTreeSet<_>>()
    };
    let emitted = top("--plan plan.toml", "saved");
    assert!(!emitted.is_empty() && emitted == top(written_out, "forced"));

    // It binds its own machine alone.
    let comparison = sandbox.json("compare kernel.c --plan plan.toml --device k40c");
    let results = comparison["results"].as_array().unwrap();
    assert_eq!((results.len(), &comparison["refused"]), (3, &json!([])));
    let board = results.iter().find(|result| result["device"] == "de5-net").unwrap();
    assert_eq!(board["seconds"], explanation["estimate"]["seconds"]);
}

#[test]
fn a_saved_plan_gives_the_design_that_was_picked() {
    let sandbox = Sandbox::with(HEAT);
    sandbox.write("my.toml", &sandbox.text("devices k40c").replace("name = \"k40c\"", "name = \"mine\""));
    for (device, sizes) in
        [("ecp5-85f --budget area=25%", "--arg n=256"), ("my.toml", "--arg n=3000"), ("i7-870", "--arg n=3000")]
    {
        let exploration = sandbox.json(&format!("explore kernel.c {sizes} --device {device} --save plan.toml"));
        let (picked, again) = (
            &exploration["results"][0],
            sandbox.json(&format!("explain kernel.c --no-ladder {sizes} --plan plan.toml")),
        );
        assert_eq!([&again["device"], &again["plan"]], [&picked["device"], &picked["plan"]]);
        assert_eq!(number(&again["estimate"]["seconds"]), number(&picked["seconds"]));
    }
    sandbox.text("explore dot --threads 1 --set vector=128 --save dot.toml");
    assert_eq!(sandbox.json("suite dot --plan dot.toml")["results"][0]["plan"]["lanes"], 4);
}

#[test]
fn a_plan_for_another_kernel_or_kind_of_machine_is_refused() {
    let call =
        |source: &str, options: &str| with_plan(source, FORMAT_1).call(&format!("{options} kernel.c --plan plan.toml"));
    call(&HEAT.replace("void heat", "void other"), "run").fails(1, &["another kernel: `heat`, not `other`"]);
    call(&HEAT.replace("0.2f", "0.25f"), "compare").fails(1, &["another kernel: the code of `heat` differs"]);
    call(HEAT, "run --target cpu").fails(1, &["made for the target `rtl`, not `cpu`"]);
    call(HEAT, "explain --device h100").fails(1, &["made for the target `rtl`, not `cuda`"]);
    let restyled = format!("/* Heat. */\nstatic int unused;\n{}", HEAT.replace("    ", "\t").replace(" = ", "="));
    assert_eq!(call(&restyled, "explain --no-ladder").status, Some(0));

    let helped = |factor: &str| {
        format!("static float weight(void) {{ return {factor}; }}\n{}", HEAT.replace("0.2f", "weight()"))
    };
    let sandbox = Sandbox::with(&helped("0.2f"));
    sandbox.text("explore kernel.c --save plan.toml");
    sandbox.write("kernel.c", &helped("0.3f"));
    sandbox.call("run kernel.c --plan plan.toml").fails(1, &["the code of `heat` differs"]);
}

#[test]
fn a_mistake_in_a_plan_is_named_by_its_line() {
    let cases = [
        ("format = 1", "format = 2\nnew = 1", 1, "reads plans of format 1"),
        ("lanes = 2", "lanes = 0", 11, "`lanes` takes a whole number"),
        ("lanes = 2", "lames = 2", 11, "no choice `lames`"),
        ("exact = true", "exakt = true", 6, "unknown field `exakt`"),
        ("\"rtl\"", "rtl", 4, "quoted"),
    ];
    for (right, wrong, line, words) in cases {
        let ran = with_plan(HEAT, &FORMAT_1.replace(right, wrong)).call("explain kernel.c --plan plan.toml");
        ran.fails(1, &[words]).points_at("plan.toml", line, wrong.lines().next().unwrap());
    }
    with_plan(HEAT, &"0.5,".repeat(1 << 19)).call("run kernel.c --plan plan.toml").fails(1, &["larger than 1 MiB"]);
    Sandbox::with(HEAT).call("run kernel.c --plan absent.toml").fails(1, &["cannot read the plan `absent.toml`"]);
}
