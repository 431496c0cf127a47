//! The files of the suite's original programs are read, or refused at their line.

use loopmill_data::{Array, Element, MeshPart, Native, inspect_as};

fn read(expected: Option<Native>, bytes: impl AsRef<[u8]>) -> Result<(Vec<usize>, Vec<f64>), String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    std::fs::write(&path, bytes).unwrap();
    let message = |error: loopmill_data::Error| error.message.replace(path.to_str().unwrap(), "a");
    let layout = inspect_as(&path, expected).map_err(message)?;
    let mut array = Array::new(Element::F64, &layout.shape, 0).unwrap();
    match layout.native {
        Some(format) => array.read_native(&path, format),
        None => array.read(&path),
    }
    .map_err(message)?;
    Ok((layout.shape, array.as_slice().to_vec()))
}

const VOLUMES: Native = Native::Mesh(MeshPart::Volumes);
const MESH: &str = "1\n0.5 1 1 2 3 0 4 5 6\n-1 7 8 9 -3 1 1 1\n";
const ATOMS: &str = "REMARK made up\nATOM 1 N ALA 1 1 2 3 -0.5 1.5\nHETATM10000 O HOH A 2 4 5 6 0.25 1\nEND\n";
const VERTICES: &str = "# a surface\n#vertex #sphere\n 1 2 3.00 1.50\n1 2 3 0 0 1 0 1 2\n";
const STORM: &str = "1999  1  2  6  3 ANNA       12.5 100.5   50  900\n";

/// With its letters in the order of the alphabet; a score is the row's place less the column's.
fn matrix() -> String {
    let letters: Vec<&str> = "A B C D E F G H I K L M N P Q R S T V W X Y Z *".split(' ').collect();
    let row =
        |row: usize| (0..24).fold(letters[row].to_owned(), |text, column| format!("{text} {}", row as i32 - column));
    format!("# made up\n {}\n{} \n", letters.join(" "), (0..24).map(row).collect::<Vec<_>>().join(" \n"))
}

#[test]
fn formats_that_show_themselves_need_no_hint() {
    assert_eq!(read(None, ">one\r\nAR\r\nn*\r\n"), Ok((vec![4], vec![0.0, 1.0, 2.0, 23.0])));
    assert_eq!(read(None, ">one\nAR\n\n>two\nN\nD\n"), Ok((vec![2, 2], vec![0.0, 1.0, 2.0, 3.0])));
    assert_eq!(read(None, "P2 # plain\n3 1\n9\n1 2\n3\n"), Ok((vec![1, 3], vec![1.0, 2.0, 3.0])));
    assert_eq!(read(None, b"P5\n# raw\n1 3\n255\n\n#\xff"), Ok((vec![3, 1], vec![10.0, 35.0, 255.0])));
    assert_eq!(read(None, b"P5 1 1 1000 \x01\x02"), Ok((vec![1, 1], vec![258.0])));
    let (shape, scores) = read(None, matrix()).unwrap();
    assert_eq!((shape, scores[1], scores[24]), (vec![24, 24], -15.0, 15.0));
    assert_eq!(read(None, "P2 P3\n1 2\n3 4\n").unwrap().0, [2, 2]);
    assert_eq!(read(None, "x y z w\n1 2 3 4\n").unwrap().0, [4]);
}

#[test]
fn the_other_formats_are_read_where_they_are_expected() {
    let cases: [(Native, &str, &[usize], &[f64]); 9] = [
        (Native::Square, "2\n1 2\n3 4\n", &[2, 2], &[1.0, 2.0, 3.0, 4.0]),
        (Native::Square, "1 2\n3 4\n", &[2, 2], &[1.0, 2.0, 3.0, 4.0]),
        (Native::Labelled, "7 1,2\n\nx\t3 4.5\n", &[2, 2], &[1.0, 2.0, 3.0, 4.5]),
        (Native::Storms, STORM, &[1, 2], &[12.5, 100.5]),
        (Native::Pqr, ATOMS, &[2, 5], &[1.0, 2.0, 3.0, -0.5, 1.5, 4.0, 5.0, 6.0, 0.25, 1.0]),
        (Native::Vertices, VERTICES, &[1, 6], &[1.0, 2.0, 3.0, 0.0, 0.0, 1.0]),
        (VOLUMES, MESH, &[1], &[0.5]),
        (Native::Mesh(MeshPart::Neighbours), MESH, &[1, 4], &[0.0, -1.0, -2.0, -2.0]),
        (
            Native::Mesh(MeshPart::Normals),
            MESH,
            &[1, 4, 3],
            &[1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 1, 1].map(|n| f64::from(-n)),
        ),
    ];
    for (format, text, shape, numbers) in cases {
        assert_eq!(read(Some(format), text), Ok((shape.to_vec(), numbers.to_vec())), "{text}");
    }
}

#[test]
fn a_malformed_file_is_refused_with_its_line_and_the_cause() {
    let cases: [(Native, &str, &str); 25] = [
        (Native::Fasta, ">one\nARN\nAJ\n", "a:3: `J` is not the letter"),
        (Native::Fasta, "ARN\n", "a:1: the title line is missing"),
        (Native::Fasta, ">one\n", "a:1: the file ends without any data"),
        (Native::Fasta, ">one\nARN\n>two\nA\n", "a:3: this sequence has 1 letters"),
        (Native::Substitution, &matrix().replace("\nB 1 0", "\nB 1"), "a:4: this row has 23 scores"),
        (Native::Substitution, &matrix().replace("\nB 1 0", "\nB 1 x"), "a:4: a score is `x`"),
        (Native::Substitution, &matrix().replace("\nB", "\nA"), "a:4: `A` has a row already"),
        (Native::Substitution, &matrix().replace(" Z *", " Z"), "a:2: the columns must be"),
        (Native::Pgm, "P2\n2 2\n255\n1 2\n3\n", "a:5: the file ends after 3 of its 4 pixels"),
        (Native::Pgm, "P2\n1 1\n255\n1\n2\n", "a:5: the file goes on"),
        (Native::Pgm, "P2\n1 1\n255\n256\n", "a:4: a pixel is `256`"),
        (Native::Pgm, "P2\n0 1\n255\n", "a:2: the number of columns is `0`"),
        (Native::Pgm, "P5\n2000000000 2000000000\n256\nab", "a:3: 2 bytes follow"),
        (Native::Square, "2\n1 2\n3\n", "a:3: this row has 1 numbers"),
        (Native::Square, "3\n1 2 3\n", "a:2: the file ends after 1 of its 3 rows"),
        (Native::Labelled, "1 2 3\n2 4\n", "a:2: this point has 1 features"),
        (Native::Labelled, "1 2 nan\n", "a:1: `nan` is not a finite float"),
        (Native::Storms, &format!("{STORM}1999 1 2 6\n"), "a:2: this record has 4 fields"),
        (Native::Storms, &STORM.replace("12.5", "12.x"), "a:1: `12.x` is not a number"),
        (Native::Pqr, &ATOMS.replace(" 0.25", ""), "a:3: this atom lacks a field"),
        (Native::Pqr, "REMARK\nEND\n", "a:2: the file ends without any data"),
        (Native::Vertices, &VERTICES.replace("0 0 1", "0 0 0"), "a:4: this normal has no direction"),
        (VOLUMES, &MESH.replace("0.5 1", "0.5 2"), "a:2: a neighbour is `2`"),
        (VOLUMES, &MESH.replace("0.5", "0"), "a:2: a volume is 0"),
        (VOLUMES, &MESH.replacen('1', "2000000000", 1), "a:3: the file ends after 17 of"),
    ];
    for (format, text, start) in cases {
        let message = read(Some(format), text).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
}
