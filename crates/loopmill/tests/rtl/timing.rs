//! Cycles: a loop's interval, its cause, and the prediction.

use crate::kernels::Kernel;
use crate::{simulated, written};
use tempfile::TempDir;

#[test]
fn each_loop_gets_the_interval_that_its_recurrence_allows() {
    let folder = TempDir::new().unwrap();
    let source = "// args: n=3000
        void f(int n, const int a[n], int b[n], int c[n], int total[1]) {
            int sum = 0;
            for (int i = 0; i < n; i++)
                sum += b[i] = a[i] + 1;
            for (int i = 2; i < n; i++)
                c[i] = c[i - 2] + a[i];
            total[0] = sum;
        }";
    let (kernel, options) = simulated([(written(source, &folder), "--exact --set window=off".to_owned())]).remove(0);
    let result = kernel.call("run", &options).unwrap();
    assert_eq!((&result["check"], &result["how"]), (&"identical".into(), &"simulated".into()));
    assert_eq!(result["pipelines"][0]["words"], "II = 1");
    assert_eq!(result["pipelines"][1]["words"], "II = 2: `c` in line 7 may meet an earlier trip");
    let [cycles, predicted] = ["cycles", "predicted_cycles"].map(|key| result[key].as_f64().unwrap());
    assert!(cycles > 9000.0 && (predicted / cycles - 1.0).abs() < 0.15, "{cycles} cycles, {predicted} predicted");
}

#[test]
#[ignore = "long"]
fn a_cascade_finishes_a_cell_in_every_lane_and_sweep_each_cycle() {
    let heat = Kernel::named("stencils/heat2d").with("n=512 steps=8");
    let (kernel, options) = simulated([(heat, "--exact --set lanes=4 --set depth=8".to_owned())]).remove(0);
    let result = kernel.call("run", &options).unwrap();
    let cells_a_cycle = 510.0 * 510.0 * 16.0 / result["cycles"].as_f64().unwrap();
    assert!(result["check"] == "identical" && cells_a_cycle >= 0.93 * 32.0, "{cells_a_cycle} cells a cycle: {result}");
}
