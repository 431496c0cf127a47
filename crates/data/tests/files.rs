//! Arrays in memory, and their way to and from `.npy`, `.csv` and `.png`.

use loopmill_data::{Array, Element, Format, Number, inspect};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const ELEMENTS: [Element; 12] = {
    use Element::*;
    [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, LongDouble]
};

fn random(element: Element, shape: &[usize], seed: u64, name: &str) -> Array {
    let mut array = Array::new(element, shape, 0).unwrap();
    array.fill_random(seed, name);
    array
}

fn values(array: &Array) -> Vec<f64> {
    (0..array.len()).map(|index| array.get(index).to_f64()).collect()
}

fn npy(folder: &Path, version: u8, dictionary: &str, data: &[u8]) -> PathBuf {
    let length = &(dictionary.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    let path = folder.join("a.npy");
    fs::write(&path, [b"\x93NUMPY", &[version, 0][..], length, dictionary.as_bytes(), data].concat()).unwrap();
    path
}

fn read(path: &Path, element: Element) -> Result<Vec<f64>, String> {
    let mut array = Array::new(element, &inspect(path).map_err(|error| error.message)?.shape, 0).unwrap();
    array.read(path).map_err(|error| error.message)?;
    Ok(values(&array))
}

/// The width, and the pixels.
fn picture(array: &Array) -> (usize, Vec<[u8; 3]>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.png");
    array.write(&path, array.shape()).unwrap();
    let mut reader = png::Decoder::new(std::io::BufReader::new(File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut bytes).unwrap().width as usize, bytes.as_chunks().0.to_vec())
}

#[test]
fn arrays_start_at_their_offset_and_absurd_ones_are_refused() {
    let start = |length, offset| Array::new(Element::U8, &[length], offset).unwrap().bytes().as_ptr() as usize;
    assert_eq!(start(4 << 20, 22720) % (128 << 10), 22720);
    assert_eq!(start(10, 4096 + 200) % 4096, 192);
    assert!(Array::new(Element::F32, &[0, 5], 64).unwrap().is_empty());
    assert!(Array::new(Element::F64, &[usize::MAX, 3], 0).is_err());
}

#[test]
fn random_values_depend_on_seed_name_and_index_only() {
    for element in ELEMENTS {
        let long = values(&random(element, &[10_000], 1, "a"));
        assert_eq!(values(&random(element, &[7, 11], 1, "a")), long[..77]);
        assert_ne!(values(&random(element, &[77], 2, "a")), long[..77]);
        assert_ne!(values(&random(element, &[77], 1, "b")), long[..77]);
        let (end, mean) = match element {
            Element::Bool => (2.0, 0.5),
            _ if element.is_float() => (1.0, 0.5),
            _ => (100.0, 49.5),
        };
        assert!(long.iter().all(|value| (0.0..end).contains(value)));
        assert!((long.iter().sum::<f64>() / 10_000.0 / mean - 1.0).abs() < 0.03, "{element}");
    }
}

#[test]
fn every_type_comes_back_from_npy_and_csv() {
    let folder = tempfile::tempdir().unwrap();
    for (element, name) in ELEMENTS.into_iter().flat_map(|element| [(element, "a.npy"), (element, "a.csv")]) {
        let (array, path) = (random(element, &[3, 5], 1, "a"), folder.path().join(name));
        array.write(&path, &[3, 5]).unwrap();
        assert_eq!(inspect(&path).unwrap().shape, [3, 5]);
        assert_eq!(read(&path, element).unwrap(), values(&array), "{element} {name}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2, "temporary files are gone");
}

#[test]
fn npy_is_written_as_numpy_writes_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    Array::new(Element::U8, &[2], 0).unwrap().write(&path, &[2]).unwrap();
    let header = format!("{:117}\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }");
    assert_eq!(fs::read(path).unwrap(), [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[0, 0]].concat());
}

#[test]
fn npy_may_have_any_version_byte_order_and_axis_order() {
    let folder = tempfile::tempdir().unwrap();
    let data: Vec<u8> = [0i16, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].into_iter().flat_map(i16::to_be_bytes).collect();
    for (version, element) in [(1, Element::I16), (2, Element::F32), (3, Element::U64)] {
        let path = npy(folder.path(), version, "{'shape':(2L,3L,2L),'fortran_order':True,'descr':'>i2'}", &data);
        assert_eq!(read(&path, element).unwrap(), (0..12).map(f64::from).collect::<Vec<_>>());
    }
    let halves = npy(folder.path(), 1, "{'descr':'<f2','fortran_order':False,'shape':(2,)}", &[0, 0x3c, 0, 0xc1]);
    assert_eq!(read(&halves, Element::F32).unwrap(), [1.0, -2.5]);
}

#[test]
fn conversions_may_round_a_float_and_lose_nothing_else() {
    let admits = |element: Element, number| element.admit(number).is_some();
    assert_eq!(Element::F32.admit(Number::Double(0.1)), Some(Number::Single(0.1)));
    assert_eq!(Element::I8.admit(Number::Double(-128.0)), Some(Number::Int(-128)));
    assert!(admits(Element::F32, Number::Double(f64::NAN)));
    assert!(!admits(Element::F32, Number::Double(1e39)));
    assert!(!admits(Element::F32, Number::Int((1 << 24) + 1)));
    assert!(!admits(Element::I32, Number::Double(f64::INFINITY)));
    assert!(!admits(Element::U32, Number::Int(-1)));
    assert!(!admits(Element::Bool, Number::Int(2)));
}

#[test]
fn unusable_npy_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (descr, shape, problem) in [
        ("'<f8'", "(1,)", "0.5, at [0], does not fit in int"),
        ("'<f8'", "(2,)", "cut short: 8 of 16 bytes"),
        ("'<f8'", "(9999999999999, 9999999999999)", "cut short"),
        ("'<f8'", "(-1,)", "header is damaged"),
        ("'<c8'", "(1,)", "(<c8) are not plain real numbers"),
        ("[('x', '<f8')]", "(1,)", "(a structure) are not plain real numbers"),
    ] {
        let dictionary = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
        let message = read(&npy(folder.path(), 1, &dictionary, &0.5f64.to_le_bytes()), Element::I32).unwrap_err();
        assert!(message.contains(problem), "{message}");
    }
    assert!(inspect(folder.path()).unwrap_err().message.ends_with("not a regular file"));
}

#[test]
fn outputs_are_vetted_without_being_touched() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Format::for_output(&folder.path().join("a.PNG")), Ok(Format::Png));
    assert!(Format::for_output(&folder.path().join("a.jpg")).is_err());
    assert!(Format::for_output(&folder.path().join("absent/a.npy")).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_volume_shows_its_middle_slice_enlarged() {
    let mut array = Array::new(Element::F32, &[3, 2, 2], 0).unwrap();
    array.as_mut_slice::<f32>()[4..8].copy_from_slice(&[5.0, f32::NAN, f32::INFINITY, 7.0]);
    let (width, pixels) = picture(&array);
    let corners = [0, width - 1, pixels.len() - width, pixels.len() - 1].map(|index| pixels[index]);
    assert_eq!((width, corners), (512, [[68, 1, 84], [255, 0, 0], [253, 231, 37], [253, 231, 37]]));
}

#[test]
fn a_list_is_plotted() {
    let mut array = Array::new(Element::I32, &[5000], 0).unwrap();
    array.fill_with(&|_, position| position[0] as f64);
    let (width, pixels) = picture(&array);
    let top_of = |x| pixels.iter().skip(x).step_by(width).position(|pixel| *pixel != [255; 3]).unwrap();
    assert!(top_of(0) > 380 && top_of(width - 1) < 20);
}

#[test]
fn a_smaller_file_fills_the_start_of_each_axis_and_zeros_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("corner.npy");
    let mut corner = Array::new(Element::I32, &[2, 2], 0).unwrap();
    corner.as_mut_slice().copy_from_slice(&[1, 2, 3, 4]);
    corner.write(&path, &[2, 2]).unwrap();
    let mut array = Array::new(Element::F32, &[9], 0).unwrap();
    array.as_mut_slice().fill(7.0_f32);
    array.read_padded(&path, &[3, 3]).unwrap();
    assert_eq!(array.as_slice::<f32>(), [1.0, 2.0, 0.0, 3.0, 4.0, 0.0, 0.0, 0.0, 0.0]);
    assert!(array.read_padded(&path, &[1, 9]).unwrap_err().message.contains("2x2, does not fit in 1x9"));
}
