//! A plan for a GPU.

use crate::Summary;
use loopmill_analysis::Analysis;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub exact: bool,
}

impl Plan {
    pub fn summary(&self, _analysis: &Analysis) -> Summary {
        Summary { lanes: 1, depth: 1, units: 1, words: "one thread".to_owned(), ..Summary::default() }
    }
}
