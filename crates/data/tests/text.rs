//! Text as people save it reads like clean text, or is refused at its line.

use loopmill_data::{Array, Element, inspect};

fn read_as(element: Element, text: impl AsRef<[u8]>) -> Result<(Vec<usize>, Vec<f64>), String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.txt");
    std::fs::write(&path, text).unwrap();
    let message = |error: loopmill_data::Error| error.message.replace(path.to_str().unwrap(), "a.txt");
    let shape = inspect(&path).map_err(message)?.shape;
    let mut array = Array::new(element, &shape, 0).unwrap();
    array.read(&path).map_err(message)?;
    Ok((shape, (0..array.len()).map(|index| array.get(index).to_f64()).collect()))
}

fn read(text: impl AsRef<[u8]>) -> Result<(Vec<usize>, Vec<f64>), String> {
    read_as(Element::F64, text)
}

#[test]
fn every_spelling_of_a_table_reads_alike() {
    let expected = Ok((vec![2, 3], vec![1.0, -2.5, 3.0, 4.0, 0.5, 600.0]));
    for text in [
        "1 -2.5 3\n4 .5 600\n",
        "1,-2.5,3\r\n4,0.5,6e2",
        "1,-2.5,3\r4,0.5,6e2\r",
        "  1 , -2.5 ,\t3,\n\n,,,\n+4, 0.5, 600.,\n",
        "1\t-2.5\t3\n4\t0.5\t600\n\u{1a}",
        "1;-2,5;3\n4;0,5;6,0E+02\n",
        "1\t-2,5\t3\n4\t0,5\t600\n",
        "1,0 -2,5 3,0\n4,0 0,5 600,0\n",
        "\"1\",\"-2,5\",\"3\"\n\"4\",\"0,5\",\"600\"\n",
        "\u{feff}1,\u{2212}2.5,3\n4,0.5,600\u{a0}\n",
        "Run 7 of 2024\n\nx,y (m),z\n1,-2.5,3\n4,0.5,600\n",
        "Two words\n1 -2.5 3\n4 .5 600\n",
        "sep=;\nTempérature;b;c\n1;-2.5;3\n4;0.5;600\n",
        "# made by numpy\n% and Matlab\n1 -2.5 3 # a row\n// more\n4 0.5 600 ! done\n",
        " 1.0D+00 -2.5D+00 3.0d0\n 4.0D+00 5.0D-01 6.0D+02\n",
    ] {
        assert_eq!(read(text), expected, "{text:?}");
    }
    let utf16: Vec<u8> = "\u{feff}1\t-2.5\t3\r\n4\t0.5\t600\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), expected);
}

#[test]
fn a_column_a_row_and_a_wrapped_row_are_lists() {
    for text in ["1\n2\n3\n", "value\n1\n2\n3", "1,2,3\n", "1 2\n3\n", "1,\n2,\n3\n"] {
        assert_eq!(read(text), Ok((vec![3], vec![1.0, 2.0, 3.0])), "{text:?}");
    }
}

#[test]
fn very_long_lines_are_read_in_pieces() {
    for separator in [" ", ",", ", ", ";"] {
        let row = (0..100_000).map(|n| format!("{n}.5")).collect::<Vec<_>>().join(separator);
        let (shape, values) = read(format!("#{row}\n{row}\n{row}")).unwrap();
        assert_eq!(shape, [2, 100_000]);
        assert!(values.iter().enumerate().all(|(n, &value)| value == (n % 100_000) as f64 + 0.5));
    }
}

#[test]
fn junk_and_ambiguity_are_refused_at_their_line() {
    for (text, message) in [
        ("", "a.txt: it holds no numbers"),
        ("1\0\n", "a.txt: neither an .npy file nor text"),
        ("1 2\r\n\r\n3 x\r\n", "a.txt:3: `x` is not a number"),
        ("1.2x\n3\n", "a.txt:1: `1.2x` is not a number"),
        ("about 1.5\n3\n", "a.txt:1: `about 1.5` is not a number"),
        ("１．５\n3\n", "a.txt:1: `１．５` is not a number"),
        ("NA\n3\n", "a.txt:1: `NA` is not a number"),
        ("1\n#N/A\n3\n", "a.txt:2: `#N/A` is not a number"),
        ("50 %\n", "a.txt:1: `%` is not a number"),
        ("oops,2\n3,4\n", "a.txt:1: `oops` is not a number"),
        ("name,x\nA,1\nB,2\n", "a.txt:2: `A` is not a number"),
        ("1,2,3\n4,,6\n", "a.txt:2: a field is empty"),
        ("1\t\t3\n4\t5\t\n", "a.txt:2: a field is empty"),
        ("x\ty\tz\n\t2\t3\n\t5\t6\n7\t\t9\n", "a.txt:4: a field is empty"),
        ("****** ******\n1.5 2.5\n", "a.txt:1: `******` is not a number"),
        ("******\n1.5\n", "a.txt:1: `******` is not a number"),
        ("1,2,3\n4,5\n", "a.txt:2: this row has a length of 2, but the first has 3"),
        ("1 2 3\n4 5\n6 7 8\n", "a.txt:2: this row has a length of 2, but the first has 3"),
        ("1,234 5\n6 7,000\n", "a.txt:1: `1,234` could mean 1.234 or 1234"),
        ("1.234;2\n3;4,5\n", "a.txt:2: `4,5` has a comma, but `1.234` on line 1 has a point"),
        ("323,86\n324,05\n", "a.txt:2: `324,05` could be one number or two"),
        ("0,1,2\n0.5,0.6,0.7\n", "a.txt:1: this row could be data, or the numbers of the columns"),
        (",a,b\n0,0.5,0.6\n", "a.txt:1: the first column has no name"),
        ("0\t1\t2\n0.5\t0.6\t0.7\n", "a.txt:1: this row could be data, or the numbers of the columns"),
        ("\ta\tb\n0\t0.5\t0.6\n1\t7\t8\n", "a.txt:1: the first column has no name"),
        ("\"a\" \"b\"\n\"1\" 0.5 0.6\n\"2\" 7 8\n", "a.txt:1: the first column has no name"),
        ("1,5\t2\u{a0}000,5\n3\u{a0}500\t4\n", "a.txt:1: `2 000,5` could be one number or several"),
        ("1e999\n", "a.txt:1: 1e999 does not fit in double"),
    ] {
        assert_eq!(read(text), Err(message.to_owned()), "{text:?}");
    }
}

#[test]
fn tabs_that_align_and_stars_around_a_title_are_no_missing_numbers() {
    for text in ["1\t\t2\n3.0000000\t4\n", "\t1\t\t2\n\t3\t\t4\n", "*** Results ***\n1 2\n3 4\n"] {
        assert_eq!(read(text).unwrap().1, [1.0, 2.0, 3.0, 4.0], "{text:?}");
    }
}

#[test]
fn integers_must_be_exact() {
    assert_eq!(read_as(Element::U8, "3.000e+00 255 True").unwrap().1, [3.0, 255.0, 1.0]);
    assert_eq!(read_as(Element::U8, "1\n256").unwrap_err(), "a.txt:2: 256 does not fit in unsigned char");
    assert_eq!(read_as(Element::I32, "1.5").unwrap_err(), "a.txt:1: 1.5 does not fit in int");
    assert_eq!(read_as(Element::I64, "1e17").unwrap_err(), "a.txt:1: 1e17 does not fit in long");
}

#[test]
fn arbitrary_text_is_read_or_refused_with_the_file_name() {
    let alphabet = ["1", "0", ".", ",", ";", " ", "\t", "\n", "\r", "\"", "#", "e", "-", "é", "x", "/"];
    let mut picks = Array::new(Element::U8, &[2000, 10], 0).unwrap();
    picks.fill_random(1, "picks");
    for picks in picks.bytes().chunks(10) {
        let text: String = picks.iter().map(|&pick| alphabet[usize::from(pick) % alphabet.len()]).collect();
        match read(&text) {
            Ok((_, values)) => assert!(!values.is_empty(), "{text:?}"),
            Err(message) => assert!(message.starts_with("a.txt:"), "{text:?}"),
        }
    }
}
