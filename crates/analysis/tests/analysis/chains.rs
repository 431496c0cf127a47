//! Stage graphs: their stages, and how far each tap reaches.

use crate::{of_body, of_kernel};
use loopmill_analysis::{Analysis, Axis, Chain, Reach, Version};

fn timed(analysis: &Analysis) -> Option<&Chain> {
    analysis.chains.iter().find(|chain| chain.time.is_some())
}

/// Of the load in `y[i] = x[subscript]`.
fn reach(subscript: &str) -> Option<Reach> {
    let analysis = of_body(&format!("for (int i = 0; i < n; i++) y[i] = x[{subscript}];"));
    analysis.chains[0].stages[0].taps.iter().rfind(|tap| !tap.is_store()).unwrap().reach[0]
}

#[test]
fn any_spelling_of_an_edge_gives_its_reach() {
    let range = |lo, hi| Some(Reach { lo, hi, wraps: false });
    let ring = |offset| Some(Reach { wraps: true, ..Reach::exactly(offset) });
    let cases = [
        ("i + 2", range(2, 2)),
        ("i > 0 ? i - 1 : 0", range(-1, 0)),
        ("i + 2 < n ? i + 2 : n - 1", range(0, 2)),
        ("i - (i > 0)", range(-1, 0)),
        ("i < 2 ? 2 - i : i - 2", range(-2, 2)),
        ("(i + 1) % n", ring(1)),
        ("(i + n - 2) % n", ring(-2)),
        ("((i - 1) % n + n) % n", ring(-1)),
        ("i ? i - 1 : n - 1", ring(-1)),
        ("n - 1 - i", None),
        ("i / 2", None),
        ("pick[i]", None),
    ];
    for (subscript, expected) in cases {
        assert_eq!(reach(subscript), expected, "{subscript}");
    }
}

#[test]
fn a_time_step_is_its_faces_sweeps_and_copies() {
    let analysis = of_kernel("stencils/insulated");
    let chain = timed(&analysis).unwrap();
    let is_face = |axes: &[Axis]| axes.iter().any(|axis| matches!(axis, Axis::Fixed(_)));
    let kinds =
        chain.stages.iter().map(|stage| (is_face(&stage.axes), stage.copies().is_some(), stage.reductions.len()));
    let face = (true, false, 0);
    assert_eq!(kinds.collect::<Vec<_>>(), [face, face, face, (false, false, 1), (false, true, 0)]);
    assert_eq!((chain.rank, chain.sweeps(), chain.window(0, 1)), (2, 1, Some((-1, 1))));
    assert!(!chain.epilogue.is_empty());
}

#[test]
fn swapped_arrays_each_see_their_own_last_sweep() {
    let analysis = of_kernel("stencils/heat2d_swap");
    let chain = timed(&analysis).unwrap();
    let seen = |stage: usize| chain.versions_seen(stage, chain.stages[stage].taps[0].field);
    assert_eq!(seen(0), [Version { stage: 1, steps_back: 1 }]);
    assert_eq!(seen(1), [Version { stage: 0, steps_back: 0 }]);
}

#[test]
fn a_sweep_in_place_is_not_parallel() {
    assert!(!timed(&of_kernel("stencils/seidel")).unwrap().stages[0].parallel);
}

#[test]
fn less_usual_spellings_are_chained_with_every_tap_bounded() {
    let grids = ["global_indices", "walking_rows", "ring_source", "sizes_unsigned", "edges_unsigned", "added_time"]
        .map(|name| (name, 2));
    for (name, rank) in grids.into_iter().chain([("one_long_row", 1)]) {
        let analysis = of_kernel(&format!("regressions/{name}"));
        let chain = timed(&analysis).expect(name);
        let mut taps = chain.stages.iter().flat_map(|stage| &stage.taps).filter(|tap| chain.is_written(tap.field));
        assert!(chain.rank == rank && taps.all(|tap| tap.reach.iter().all(Option::is_some)), "{name}");
    }
}

#[test]
fn a_sum_that_the_next_sweep_needs_ends_the_chain() {
    let step = "float s = 0; for (int i = 0; i < n; i++) s += x[i]; for (int i = 0; i < n; i++) x[i] /= s;";
    let analysis = of_body(&format!("for (int t = 0; t < steps; t++) {{ {step} }}"));
    assert!(timed(&analysis).is_none() && analysis.chains.iter().all(|chain| chain.stages.len() == 1));
}
