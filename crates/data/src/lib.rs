//! Typed n-dimensional arrays, and the files they come from and go to. `docs/data.md` describes the formats.

mod array;
mod element;
mod error;
mod file;
mod long_double;
mod memory;
mod native;
mod npy;
mod picture;
mod random;
mod text;

pub use array::{Array, position_of, shape_text};
pub use element::{Element, Number, Plain};
pub use error::Error;
pub use file::{Format, Layout, inspect, inspect_as};
pub use long_double::LongDouble;
pub use native::{MeshPart, Native};
pub use random::uniform;
