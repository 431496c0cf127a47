//! From the command line to a kernel's inputs.
//!
//! It takes two steps, since the scalars must be known before the normal form can show how far the accesses to a
//! bare pointer reach: [`Binding::new`], then [`Binding::inputs`].

mod literal;
mod shape;
mod sizes;

use crate::memory::bytes_text;
use crate::{ArrayInput, Error, Inputs, Result, Source};
use loopmill_data::{Layout, Native, shape_text};
use loopmill_ir::{ArrayId, Kernel, Known, ScalarParam, Span, Storage};
use shape::Given;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// All that the user, the file and the suite say about a kernel's arguments. Within a list, the last word counts.
#[derive(Clone, Default)]
pub struct Arguments {
    /// `--arg`: names, and values or `@FILE`s.
    pub args: Vec<(String, String)>,
    /// `--shape`.
    pub shapes: Vec<(String, Vec<usize>)>,
    /// The file's `// args:`, and any that the caller adds.
    pub defaults: Vec<DefaultArg>,
    /// The format that an array's file is likely to have. A picture that is expected repeats to fill any shape.
    pub formats: BTreeMap<String, Native>,
    /// Arrays that a program saved: names, files, and the shapes that those are padded to. `args` override them.
    pub captured: Vec<(String, PathBuf, Vec<usize>)>,
    pub seed: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefaultArg {
    pub name: String,
    pub value: String,
    /// Where it is written, if in the source.
    pub span: Option<Span>,
}

/// A kernel's scalars, and what is known of its arrays so far.
#[derive(Clone, Debug)]
pub struct Binding {
    /// Every scalar, and the first extent of each open array that a file or `--shape` describes.
    pub known: Known,
    sources: BTreeMap<String, Source>,
    /// `--shape`s come before files.
    given: Vec<Given>,
    formats: BTreeMap<String, Native>,
    seed: u64,
}

impl Binding {
    /// Finds each scalar in `--arg`, else in the shape of a file, else in the defaults.
    pub fn new(kernel: &Kernel, arguments: &Arguments) -> Result<Self> {
        let (formats, seed) = (arguments.formats.clone(), arguments.seed);
        let mut binding = Self { known: Known::default(), sources: BTreeMap::new(), given: Vec::new(), formats, seed };
        for (name, shape) in last_of_each(&arguments.shapes, |(name, _)| name) {
            let unknown = || unknown_name(kernel, kernel.span, "array", name, array_names(kernel).collect());
            array_named(kernel, name).ok_or_else(unknown)?;
            binding.given.push(Given::by_option(name, shape));
        }
        for (name, value) in last_of_each(&arguments.args, |(name, _)| name) {
            binding.assign(kernel, name, value, None)?;
        }
        for (name, path, shape) in &arguments.captured {
            if !binding.sources.contains_key(name) {
                binding.sources.insert(name.clone(), Source::Padded(path.clone(), shape.clone()));
                binding.given.push(Given::by_file(name, path, Layout::of(shape.clone()), false));
            }
        }
        let (array_defaults, scalar_defaults): (Vec<_>, Vec<_>) = last_of_each(&arguments.defaults, |d| &d.name)
            .filter(|default| arguments.args.iter().all(|(name, _)| *name != default.name))
            .filter(|default| arguments.captured.iter().all(|(name, ..)| *name != default.name))
            .partition(|default| array_named(kernel, &default.name).is_some());
        for default in array_defaults {
            binding.assign(kernel, &default.name, &default.value, default.span)?;
        }
        sizes::infer(kernel, &binding.given, &mut binding.known);
        for default in scalar_defaults {
            if scalar_named(kernel, &default.name).is_none_or(|param| binding.known.get(param.value).is_none()) {
                binding.assign(kernel, &default.name, &default.value, default.span)?;
            }
        }
        sizes::infer(kernel, &binding.given, &mut binding.known);
        binding.require_scalars(kernel)?;
        for id in kernel.argument_arrays() {
            // An open array's extent may have to wait for the second step, unless it was to come from a file.
            let waits = kernel[id].open || kernel[id].shape.iter().any(|extent| kernel.row_lengths.contains(extent));
            if !waits || binding.given_for(&kernel[id].name).next().is_some() {
                binding.input(kernel, id, &binding.known)?;
            }
        }
        Ok(binding)
    }

    /// The second step. `kernel` may now be in normal form, and `known` adds the first extents of the other open
    /// arrays. Whether the arrays fit in memory is left to [`Job::validate`](crate::Job::validate), since a model
    /// needs no memory.
    pub fn inputs(&self, kernel: &Kernel, known: &Known) -> Result<Inputs> {
        let scalar = |param: &ScalarParam| {
            known.get(param.value).ok_or_else(|| Error::Internal(format!("`{}` lost its value", param.name)))
        };
        Ok(Inputs {
            scalars: kernel.scalars.iter().map(scalar).collect::<Result<_>>()?,
            arrays: kernel
                .argument_arrays()
                .into_iter()
                .map(|id| self.input(kernel, id, known))
                .collect::<Result<_>>()?,
            local_bytes: locals(kernel, known).map(|(_, _, bytes)| bytes).fold(0, u64::saturating_add),
        })
    }

    /// `written` is the place of a default in the source.
    fn assign(&mut self, kernel: &Kernel, name: &str, value: &str, written: Option<Span>) -> Result<()> {
        if let Some(param) = scalar_named(kernel, name) {
            let scalar = literal::parse(name, value, kernel.values.ty(param.value), written.unwrap_or(param.span))?;
            self.known.set(param.value, scalar);
        } else if let Some(id) = array_named(kernel, name) {
            let (array, span) = (&kernel[id], written.unwrap_or(kernel[id].span));
            let Some(path) = value.strip_prefix('@').map(PathBuf::from) else {
                if array.shape.is_empty() {
                    // A global variable or a structure's member: an array to us, but a scalar to the user.
                    let constant = literal::parse(name, value, array.element, span)?;
                    self.sources.insert(name.to_owned(), Source::Constant(constant));
                    return Ok(());
                }
                let file = if value.parse::<f64>().is_ok() { "FILE" } else { value };
                let help = format!("name its file after an `@`: --arg {name}=@{file}");
                return Err(Error::refused(span, format!("`{name}` is an array, but was given `{value}`"), help));
            };
            // A file that the source names lies beside the source.
            let beside = written.and_then(|span| kernel.files.get(span.file as usize)?.parent());
            let path = beside.map_or_else(|| path.clone(), |folder| folder.join(&path));
            let expected = self.formats.get(name).copied();
            let layout = loopmill_data::inspect_as(&path, expected).map_err(|error| Error::data(span, error))?;
            let repeats = [expected, layout.native] == [Some(Native::Pgm); 2];
            self.sources.insert(name.to_owned(), Source::File(path.clone(), layout.native));
            self.given.push(Given::by_file(name, &path, layout, repeats));
        } else {
            let names = kernel.scalars.iter().map(|param| param.name.as_str()).chain(array_names(kernel)).collect();
            return Err(unknown_name(kernel, written.unwrap_or(kernel.span), "argument", name, names));
        }
        Ok(())
    }

    fn require_scalars(&self, kernel: &Kernel) -> Result<()> {
        // The normal form finds the length of rows, unless a file was to tell it.
        let is_of_given = |leaf| {
            self.given
                .iter()
                .filter_map(|own| array_named(kernel, &own.array))
                .any(|id| kernel[id].shape.contains(&leaf))
        };
        let can_wait = |leaf| kernel.row_lengths.contains(&leaf) && !is_of_given(leaf);
        let missing: Vec<_> = kernel
            .scalars
            .iter()
            .filter(|param| self.known.get(param.value).is_none() && !can_wait(param.value))
            .collect();
        let Some(first) = missing.first() else { return Ok(()) };
        let list = |form: fn(&str) -> String, between| {
            missing.iter().map(|param| form(&param.name)).collect::<Vec<_>>().join(between)
        };
        let mut message = format!("no value was given for {}", list(|name| format!("`{name}`"), ", "));
        let sized_by_it = |given: &&Given| {
            array_named(kernel, &given.array)
                .is_some_and(|id| kernel.values.leaves(kernel[id].shape.iter().copied()).contains(&first.value))
        };
        if let Some(given) = self.given.iter().find(sized_by_it) {
            message += &format!("; {given}, which does not settle `{}`", first.name);
        }
        let help = format!(
            "add {}, or put a line `// args: {}` in the file",
            list(|name| format!("--arg {name}=VALUE"), " "),
            list(|name| format!("{name}=VALUE"), " "),
        );
        Err(Error::refused(first.span, message, help))
    }

    fn given_for<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Given> {
        self.given.iter().filter(move |given| given.array == name)
    }

    fn input(&self, kernel: &Kernel, id: ArrayId, known: &Known) -> Result<ArrayInput> {
        let array = &kernel[id];
        let (shape, grid) = shape::settle(kernel, id, known, &self.given_for(&array.name).collect::<Vec<_>>())?;
        let source = self.sources.get(&array.name).cloned().unwrap_or(Source::Random { seed: self.seed });
        Ok(ArrayInput { name: array.name.clone(), element: array.element, shape, grid, source, span: array.span })
    }
}

fn last_of_each<T>(items: &[T], name: fn(&T) -> &String) -> impl Iterator<Item = &T> {
    let is_last = move |&(at, item): &(usize, &T)| items[at + 1..].iter().all(|later| name(later) != name(item));
    items.iter().enumerate().filter(is_last).map(|(_, item)| item)
}

fn scalar_named<'a>(kernel: &'a Kernel, name: &str) -> Option<&'a ScalarParam> {
    kernel.scalars.iter().find(|param| param.name == name)
}

fn array_named(kernel: &Kernel, name: &str) -> Option<ArrayId> {
    kernel.argument_arrays().into_iter().find(|&id| kernel[id].name == name)
}

fn array_names(kernel: &Kernel) -> impl Iterator<Item = &str> {
    kernel.argument_arrays().into_iter().map(|id| kernel[id].name.as_str())
}

/// `kind` is what `name` should have been, and `names` are those that there are.
pub(crate) fn unknown_name(kernel: &Kernel, span: Span, kind: &str, name: &str, names: Vec<&str>) -> Error {
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let nearest =
        names.iter().min_by_key(|other| distance(other)).filter(|other| distance(other) <= (name.len() + 1) / 3);
    let all = names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let help = match nearest {
        _ if names.is_empty() => format!("leave it out: the kernel has no {kind}s"),
        Some(nearest) => format!("did you mean `{nearest}`? Its {kind}s are {all}"),
        None => format!("its {kind}s are {all}"),
    };
    Error::refused(span, format!("`{}` has no {kind} named `{name}`", kernel.name), help)
}

/// The kernel's own arrays whose extents are known, each with its shape and bytes. One that the normal form has done
/// away with counts too, since the plain C has it, unless a copy has taken its place.
fn locals<'a>(kernel: &'a Kernel, known: &'a Known) -> impl Iterator<Item = (ArrayId, Vec<usize>, u64)> + 'a {
    let touched = Kernel::touched_by(&kernel.body);
    let counts =
        move |id: &ArrayId| touched.contains(id) || touched.iter().all(|&own| kernel[own].span != kernel[*id].span);
    kernel.array_ids().filter(|&id| kernel[id].storage == Storage::Local).filter(counts).filter_map(|id| {
        let shape: Vec<usize> = kernel.extents(id, known)?.into_iter().map(|extent| extent.max(0) as usize).collect();
        let bytes = (shape::count(&shape) as u64).saturating_mul(kernel[id].element.bytes() as u64);
        Some((id, shape, bytes))
    })
}

pub(crate) fn require_memory(kernel: &Kernel, inputs: &Inputs, available: u64) -> Result<()> {
    let needed = inputs.bytes().saturating_add(inputs.local_bytes);
    if needed <= available {
        return Ok(());
    }
    let known = inputs.known(kernel);
    let arguments = kernel.argument_arrays().into_iter().zip(&inputs.arrays);
    let arrays = arguments.map(|(id, array)| (id, array.shape.clone(), array.bytes())).chain(locals(kernel, &known));
    let Some((id, shape, bytes)) = arrays.min_by_key(|&(_, _, bytes)| Reverse(bytes)) else { return Ok(()) };
    let message = format!(
        "the arrays need {} of memory, but only {} is available; `{}` is {} and takes {}",
        bytes_text(needed),
        bytes_text(available),
        kernel[id].name,
        shape_text(&shape),
        bytes_text(bytes),
    );
    let names = sizes::names(kernel, id);
    let help =
        if names.is_empty() { "choose smaller sizes".to_owned() } else { format!("make {names} smaller with --arg") };
    Err(Error::refused(kernel[id].span, message, help))
}
