//! Cycles: a loop's interval, its cause, and the prediction.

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
    let (kernel, options) = simulated([(written(source, &folder), "--exact".to_owned())]).remove(0);
    let result = kernel.call("run", &options).unwrap();
    assert_eq!((&result["check"], &result["how"]), (&"identical".into(), &"simulated".into()));
    assert_eq!(result["pipelines"][0]["words"], "II = 1");
    assert_eq!(result["pipelines"][1]["words"], "II = 2: `c` in line 7 may meet an earlier trip");
    let [cycles, predicted] = ["cycles", "predicted_cycles"].map(|key| result[key].as_f64().unwrap());
    assert!(cycles > 9000.0 && (predicted / cycles - 1.0).abs() < 0.15, "{cycles} cycles, {predicted} predicted");
}
