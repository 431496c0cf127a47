//! The table of measured parts, and the price of one whose size was not measured.

use super::shapes::{parameter, terms};
use loopmill_device::{Family, Resources};
use loopmill_hardware::Part;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// In the order of the table's columns.
const FAMILIES: [Family; 5] = [Family::Xc6v, Family::Xc7, Family::Xcup, Family::Intel, Family::Ecp5];

/// LUTs, flip-flops and DSP blocks.
type Figures = [f64; 3];

/// The rows of one name.
struct Prices {
    samples: Vec<(Part, [Figures; 5])>,
    /// Of its terms, for each family and figure.
    weights: [[Vec<f64>; 3]; 5],
}

static TABLE: LazyLock<BTreeMap<&str, Prices>> = LazyLock::new(|| {
    let mut samples = BTreeMap::<_, Vec<_>>::new();
    for line in include_str!("prices.txt").lines().filter(|line| !line.starts_with('#')).skip(1) {
        let sample = row(line).unwrap_or_else(|| panic!("prices.txt has the bad row `{line}`"));
        samples.entry(sample.0.name).or_default().push(sample);
    }
    let fitted = |samples: Vec<(Part, [Figures; 5])>| {
        let terms: Vec<Vec<f64>> = samples.iter().map(|sample| terms(&sample.0)).collect();
        let of = |family: usize, figure: usize| fit(&terms, samples.iter().map(|own| own.1[family][figure]).collect());
        Prices { weights: std::array::from_fn(|family| [0, 1, 2].map(|figure| of(family, figure))), samples }
    };
    samples.into_iter().map(|(name, samples)| (name, fitted(samples))).collect()
});

fn row(line: &'static str) -> Option<(Part, [Figures; 5])> {
    let mut cells = line.split('|').map(str::split_whitespace);
    let mut words = cells.next()?;
    let parameter =
        |word: &'static str| word.split_once('=').and_then(|(name, value)| Some((name, value.parse().ok()?)));
    let part = Part { name: words.next()?, parameters: words.map(parameter).collect::<Option<_>>()? };
    let figures: Vec<Option<Figures>> =
        cells.map(|cell| cell.filter_map(|word| word.parse().ok()).collect::<Vec<_>>().try_into().ok()).collect();
    let first = (*figures.first()?)?;
    Some((part, std::array::from_fn(|family| figures.get(family).copied().flatten().unwrap_or(first))))
}

/// The weights, none negative, with the least squared relative error. By coordinate descent.
fn fit(terms: &[Vec<f64>], figures: Vec<f64>) -> Vec<f64> {
    let (mut weights, mut rests) = (vec![0.0; terms[0].len()], figures.clone());
    for _ in 0..if weights.len() == 1 { 1 } else { 200 } {
        for (at, weight) in weights.iter_mut().enumerate() {
            let (mut along, mut square) = (0.0, f64::MIN_POSITIVE);
            for ((terms, rest), figure) in terms.iter().zip(&rests).zip(&figures) {
                let scaled = terms[at] / (figure + 1.0).powi(2);
                (along, square) = (along + scaled * rest, square + scaled * terms[at]);
            }
            let step = (along / square).max(-*weight);
            *weight += step;
            rests.iter_mut().zip(terms).for_each(|(rest, terms)| *rest -= step * terms[at]);
        }
    }
    weights
}

/// What the nearest measured part takes, scaled as the fit grows from there. Memories are not in it.
pub(super) fn logic(part: &Part, family: Family) -> Resources {
    let prices = TABLE.get(part.name).unwrap_or_else(|| panic!("prices.txt has no {}", part.name));
    let distance = |sample: &Part| -> f64 {
        let apart = |&(name, value): &(&str, i64)| ((0.1 + value as f64) / (0.1 + parameter(part, name))).ln().abs();
        sample.parameters.iter().map(apart).sum()
    };
    let nearest = prices.samples.iter().min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0)));
    let (nearest, figures) = nearest.expect("a name has a row");
    let family = FAMILIES.iter().position(|&own| own == family).expect("every family has a column");
    let (wanted, measured) = (terms(part), terms(nearest));
    let [lut, ff, dsp] = [0, 1, 2].map(|figure| {
        let sum =
            |terms: &[f64]| -> f64 { terms.iter().zip(&prices.weights[family][figure]).map(|(a, b)| a * b).sum() };
        if sum(&measured) > 0.0 { figures[family][figure] * sum(&wanted) / sum(&measured) } else { sum(&wanted) }
    });
    Resources { lut, ff, dsp, ram: 0.0 }
}

#[test]
fn every_module_of_a_circuit_has_a_price() {
    let hardware = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../hardware");
    let mut found = 0;
    for file in std::fs::read_dir(hardware.join("src")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for name in text.split('"').filter(|word| word.starts_with("lm_")) {
            if ["rtl", "rtl/units"].iter().any(|folder| hardware.join(format!("{folder}/{name}.v")).exists()) {
                assert!(TABLE.contains_key(name), "prices.txt has no {name}");
                found += 1;
            }
        }
    }
    assert!(found > 20);
}
