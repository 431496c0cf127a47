//! A progress bar on standard error, where that is a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use loopmill_runtime::Stage;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// For the command line. A program that uses the library keeps its terminal to itself.
pub fn show() {
    IS_SHOWN.store(true, Ordering::Relaxed);
}

/// One run, from building to metering. It leaves no trace when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(label: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} [{bar:24}] {elapsed} {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let target =
            if IS_SHOWN.load(Ordering::Relaxed) { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let bar = ProgressBar::with_draw_target(Some(100), target).with_style(style).with_prefix(label.to_owned());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn enter(&self, stage: Stage) {
        let (percent, words) = match stage {
            Stage::Building => (0, "building".to_owned()),
            Stage::Loading => (15, "loading".to_owned()),
            Stage::Filling => (20, "making the inputs".to_owned()),
            Stage::Running { run, of } => (25 + 35 * u64::from(run - 1) / u64::from(of), format!("run {run} of {of}")),
            Stage::Reference => (60, "running the plain C".to_owned()),
            Stage::Comparing => (75, "comparing".to_owned()),
            Stage::Wide => (80, "running the plain C in higher precision".to_owned()),
            Stage::Writing => (90, "writing".to_owned()),
            Stage::Metering => (95, "metering the energy".to_owned()),
        };
        // Some stages come back, and the bar must not.
        self.0.set_position(self.0.position().max(percent));
        self.0.set_message(words);
    }

    /// For many pieces of work, of which so many are `done`.
    pub fn count(&self, done: usize, of: usize, words: &str) {
        self.0.set_position((100 * done / of.max(1)) as u64);
        self.0.set_message(words.to_owned());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
