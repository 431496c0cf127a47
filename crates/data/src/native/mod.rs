//! The files of the programs that the suite comes from. Each gives one array; a mesh is read once for each of its three.

mod molecule;
mod pgm;
mod records;
mod sequence;
mod source;

use crate::error::Result;
use crate::file::{count, wrong_count};
use crate::{Array, Error, Number, position_of};
use source::Source;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    /// Proteins, as numbers of symbols: `[length]`, or `[sequences][length]`.
    Fasta,
    /// NCBI's text, such as BLOSUM62: `[24][24]`.
    Substitution,
    /// `[rows][columns]`. It repeats to fill an array of another shape.
    Pgm,
    /// Rodinia's lud: n, then n rows.
    Square,
    /// Rodinia's kmeans, without the label that starts each line: `[points][features]`.
    Labelled,
    /// Rodinia's nn: `[records][2]`, latitude and longitude.
    Storms,
    /// `[atoms][5]`: position, charge and radius.
    Pqr,
    /// MSMS: `[vertices][6]`, position and normal.
    Vertices,
    /// Rodinia's cfd.
    Mesh(MeshPart),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshPart {
    /// `[elements]`.
    Volumes,
    /// `[elements][4]`, from 0; -1 is a wall and -2 the far field.
    Neighbours,
    /// `[elements][4][3]`, pointing inward.
    Normals,
}

/// An array's shape, and its elements in row-major order.
pub(crate) struct Content {
    pub shape: Vec<usize>,
    numbers: Vec<f64>,
}

impl Native {
    /// The formats that the `start` of a file shows beyond doubt.
    pub(crate) fn by_content(start: &[u8]) -> Option<Self> {
        if let [b'P', b'2' | b'5', blank, ..] = start
            && blank.is_ascii_whitespace()
            && pgm::has_sizes(start)
        {
            return Some(Self::Pgm);
        }
        let text = String::from_utf8_lossy(start);
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut next = || lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        let (first, second) = (next()?, next().unwrap_or_default());
        let is_letter = |field: &str| field.len() == 1 && field.starts_with(char::is_alphabetic);
        if first.starts_with('>') {
            return Some(Self::Fasta);
        }
        let heads_columns = first.split_whitespace().take(4).filter(|field| is_letter(field)).count() == 4;
        (heads_columns && second.split_whitespace().next().is_some_and(is_letter)).then_some(Self::Substitution)
    }

    pub(crate) fn by_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "faa" | "fasta" => Some(Self::Fasta),
            "pgm" => Some(Self::Pgm),
            "pqr" => Some(Self::Pqr),
            "vert" => Some(Self::Vertices),
            _ => None,
        }
    }

    pub(crate) fn parse(self, path: &Path) -> Result<Content> {
        let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
        let source = Source { path, text: &String::from_utf8_lossy(&bytes), form: self.form() };
        let content = match self {
            Self::Fasta => sequence::fasta(&source),
            Self::Substitution => sequence::substitution(&source),
            Self::Pgm => pgm::parse(&source, &bytes),
            Self::Square => records::square(&source),
            Self::Labelled => records::labelled(&source),
            Self::Storms => records::storms(&source),
            Self::Mesh(part) => records::mesh(&source, part),
            Self::Pqr => molecule::atoms(&source),
            Self::Vertices => molecule::vertices(&source),
        }?;
        if content.numbers.is_empty() { Err(source.at_end("the file ends without any data")) } else { Ok(content) }
    }

    fn form(self) -> &'static str {
        match self {
            Self::Fasta => "FASTA has a title line that starts with `>`, then letters of ARNDCQEGHILKMFPSTWYVBZX*",
            Self::Substitution => "a substitution matrix has a line of 24 letters, then for each a line of 24 integers",
            Self::Pgm => "a PGM file has P2 or P5, the columns, the rows and the largest value, then the pixels",
            Self::Square => "a matrix file has n on its first line, then n lines of n numbers",
            Self::Labelled => "each line has a label, then a point's features; a .csv or .npy file has no labels",
            Self::Storms => "each line has year, month, day, hour, number, name, latitude, longitude, speed, pressure",
            Self::Mesh(_) => "a mesh has N, then for each element a volume and four times a neighbour and a normal",
            Self::Pqr => "the ATOM and HETATM lines of a PQR file end in x, y, z, charge and radius",
            Self::Vertices => "MSMS has two comments, a line that starts with N, then N lines of position and normal",
        }
    }
}

impl Array {
    /// As [`read`](Self::read), for a file whose [`Layout`](crate::Layout) names a format.
    pub fn read_native(&mut self, path: &Path, format: Native) -> Result<()> {
        let Content { shape, numbers } = format.parse(path)?;
        let (element, own) = (self.element(), self.shape().to_vec());
        let repeats = format == Native::Pgm && own.len() == 2 && own != shape;
        if !repeats && count(&shape) != self.len() {
            return Err(wrong_count(path, count(&shape), self));
        }
        for index in 0..self.len() {
            let from = if repeats { index / own[1] % shape[0] * shape[1] + index % own[1] % shape[1] } else { index };
            let Some(number) = element.admit(Number::Double(numbers[from])) else {
                let problem =
                    format!("{}, at {:?}, does not fit in {element}", numbers[from], position_of(from, &shape));
                return Err(Error::in_file(path, problem, "correct the number, or change the array's type"));
            };
            self.set(index, number);
        }
        Ok(())
    }
}
