//! `memcpy`, `memset`, `malloc` and their kin, as loops over whole elements and as local arrays.

use super::Lowerer;
use super::ctype::{CType, Element, Place, Typed};
use super::objects::{MAX_POINTERS, Object};
use crate::source::{At, Refusable};
use crate::syntax::{Expr, ExprKind};
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Cmp, End, Loop, Op, Scalar, Stmt, Type, Value, Values};
use std::mem;

/// The most numbers that are copied or filled without a loop.
const MAX_UNROLLED: i64 = 16;
/// The most numbers in a struct that is assigned as one value.
const MAX_ASSIGNED_AS_VALUE: i64 = 64;
/// How deep a byte count is searched for its factors.
const FACTOR_DEPTH: u32 = 8;

fn uncast(expr: &Expr) -> &Expr {
    if let ExprKind::Cast(_, inner) = &expr.kind { inner } else { expr }
}

impl Lowerer<'_> {
    /// The call's result, if `name` is one of these functions.
    pub(super) fn memory_call(&mut self, name: &str, arguments: &[Expr], at: At) -> Refusable<Option<Typed>> {
        let result = match name {
            "free" => {
                self.check_arity(arguments, 1, at)?;
                // Old code casts the pointer to `char *`.
                self.effects(uncast(&arguments[0])).map(|()| Typed::VOID)?
            }
            "posix_memalign" => self.posix_memalign(arguments, at)?,
            "memset" => self.memset(arguments, at)?,
            "memcpy" | "memmove" => self.memcpy(arguments, name == "memmove", at)?,
            "malloc" | "calloc" | "aligned_alloc" | "alloca" => {
                let help = format!("assign it straight to a typed pointer, as in `float *t = {name}(...)`");
                return self.refuse(at, format!("the type of what `{name}` allocates is not known here"), help);
            }
            _ => return Ok(None),
        };
        self.widening.call_builtin(at, name);
        Ok(Some(result))
    }

    /// The library function that `expr` calls, with its arguments, if it allocates.
    pub(super) fn allocator<'e>(&self, expr: &'e Expr) -> Option<(&'e str, &'e [Expr])> {
        let ExprKind::Call(callee, arguments) = &expr.kind else { return None };
        let ExprKind::Name(name) = &callee.kind else { return None };
        let library_name = name.strip_prefix("__builtin_").unwrap_or(name);
        let allocates = matches!(library_name, "malloc" | "calloc" | "aligned_alloc" | "alloca");
        (allocates && self.outline.function(name).is_none()).then_some((library_name, arguments))
    }

    pub(super) fn allocates(&self, expr: &Expr) -> bool {
        self.allocator(uncast(expr)).is_some()
    }

    /// If `expr` allocates memory for a pointer of type `ty`: a new local array called `name`.
    pub(super) fn allocation(&mut self, expr: &Expr, ty: &CType, name: &str) -> Refusable<Option<Typed>> {
        let Some((row, count, is_cleared)) = self.allocated(expr, ty)? else { return Ok(None) };
        let at = uncast(expr).at;
        let name = if name.starts_with(char::is_alphabetic) { name } else { "heap" };
        let array = self.automatic(Object { site: self.site(at), name, ty: &CType::array_of(row.clone(), count) })?;
        match row {
            _ if !is_cleared => {}
            CType::Pointer(_) => self.clear_rows(&array),
            _ => self.fill(&array, 0, at)?,
        }
        self.convert(Typed::pointer(Place { ty: row, ..array }), ty, at).map(Some)
    }

    /// What `expr` allocates for such a pointer: the type and number of its rows, and whether they are cleared.
    pub(super) fn allocated(&mut self, expr: &Expr, ty: &CType) -> Refusable<Option<(CType, Value, bool)>> {
        let at = expr.at;
        if let ExprKind::Cast(cast, inner) = &expr.kind
            && self.allocator(inner).is_some()
        {
            let cast = self.named_type(cast)?;
            return self.allocated(inner, if cast == CType::pointer_to(CType::Void) { ty } else { &cast });
        }
        let (Some((function, arguments)), CType::Pointer(pointee)) = (self.allocator(expr), ty) else {
            return Ok(None);
        };
        if **pointee == CType::Void {
            return Ok(None);
        }
        self.check_arity(arguments, if matches!(function, "calloc" | "aligned_alloc") { 2 } else { 1 }, at)?;
        let sizes = arguments.iter().map(|argument| self.index(argument)).collect::<Refusable<Vec<_>>>()?;
        let bytes = match sizes[..] {
            [count, each] if function == "calloc" => self.values().binary(BinOp::Mul, count, each),
            _ => sizes[sizes.len() - 1],
        };
        let last = &arguments[arguments.len() - 1];
        let layouts = self.layouts(pointee, at)?;
        self.widening.enlarge_allocation(&last.tokens, layouts.plain.size, layouts.wide.size);
        self.widening.call_builtin(at, function);
        let (row, count) = self.measure(pointee, bytes, last.at)?;
        Ok(Some((row, count, function == "calloc")))
    }

    /// `posix_memalign((void **)&p, alignment, bytes)`, which never fails here.
    fn posix_memalign(&mut self, arguments: &[Expr], at: At) -> Refusable<Typed> {
        self.check_arity(arguments, 3, at)?;
        let (given, size) = (&arguments[0], &arguments[2]);
        let pointer = self.value(uncast(given))?.as_pointee();
        let (target, pointee) = match &pointer {
            Some(target @ Place { ty: CType::Pointer(pointee), .. }) if **pointee != CType::Void => (target, pointee),
            _ => {
                let help =
                    "pass the address of a typed pointer, as in `posix_memalign((void **)&t, 64, n * sizeof *t)`";
                return self.refuse(at, "the type of what `posix_memalign` allocates is not known here", help);
            }
        };
        self.effects(&arguments[1])?;
        let (row, count) = self.length(pointee, size)?;
        let name =
            Some(self.outline.source.text(given.tokens.end - 1)).filter(|own| own.starts_with(char::is_alphabetic));
        let ty = CType::array_of(row.clone(), count);
        let array = self.automatic(Object { site: self.site(at), name: name.unwrap_or("heap"), ty: &ty })?;
        let first = self.convert(Typed::pointer(Place { ty: row, ..array }), &target.ty, at)?;
        self.write(target, &first.parts, at)?;
        let success = self.values().int(Type::I32, 0);
        Ok(self.typed(success))
    }

    /// `bytes` as a count of whole `row`s if it is one, or else of the row's elements.
    pub(super) fn measure(&mut self, row: &CType, bytes: Value, at: At) -> Refusable<(CType, Value)> {
        let size = self.layouts(row, at)?.plain.size;
        let values = self.values();
        let (bytes, size) = (signed_size(values, bytes), values.index(size));
        let Some(elements) = divide(values, bytes, size, FACTOR_DEPTH) else {
            let help = "write it as a count times the element's size, as in `n * sizeof *a`";
            return self.refuse(at, "this size is not plainly a whole number of elements", help);
        };
        let rows = row.extents().and_then(|extents| {
            extents.into_iter().try_fold(elements, |count, extent| divide(values, count, extent, FACTOR_DEPTH))
        });
        Ok(rows.map_or((row.without_dimensions().clone(), elements), |rows| (row.clone(), rows)))
    }

    /// What a pointer argument points at, by its type before any cast to `void *`.
    fn buffer(&mut self, argument: &Expr) -> Refusable<Place> {
        if let ExprKind::Cast(cast, inner) = &argument.kind
            && self.named_type(cast)? == CType::pointer_to(CType::Void)
        {
            return self.nested(argument.at, |this| this.buffer(inner));
        }
        match self.value(argument)?.as_pointee() {
            Some(place) if place.ty != CType::Void => Ok(place),
            _ => self.refuse(argument.at, "the type of this memory is not known", "pass a pointer to its elements"),
        }
    }

    /// The size argument of `memcpy` or `memset`, as by [`measure`](Self::measure).
    fn length(&mut self, row: &CType, size: &Expr) -> Refusable<(CType, Value)> {
        let (bytes, layouts) = (self.index(size)?, self.layouts(row, size.at)?);
        self.widening.widen_byte_count(&size.tokens, layouts.plain.size, layouts.wide.size);
        self.measure(row, bytes, size.at)
    }

    fn memset(&mut self, arguments: &[Expr], at: At) -> Refusable<Typed> {
        self.check_arity(arguments, 3, at)?;
        let (target, byte) = (self.buffer(&arguments[0])?, self.index(&arguments[1])?);
        let is_integer = matches!(target.ty.element(), Element::Arithmetic(ty) if ty.is_int() || ty == Type::Bool);
        let Some(byte) = self.kernel.values.int_of(byte).map(|byte| byte as u8).filter(|&byte| byte == 0 || is_integer)
        else {
            let message = "`memset` takes only a constant here, and only 0 for anything but integers";
            return self.refuse(arguments[1].at, message, "assign the elements in a loop");
        };
        let (ty, count) = self.length(&target.ty, &arguments[2])?;
        let (first, at) = (Place { ty, ..target }, arguments[0].at);
        self.repeat(count, &first.ty, at, &mut |this, index| {
            let element = this.advance(first.clone(), index, at)?;
            this.fill(&element, byte, at)
        })?;
        Ok(Typed::pointer(Place { ty: CType::Void, ..first }))
    }

    fn memcpy(&mut self, arguments: &[Expr], may_overlap: bool, at: At) -> Refusable<Typed> {
        self.check_arity(arguments, 3, at)?;
        let (target, source) = (self.buffer(&arguments[0])?, self.buffer(&arguments[1])?);
        if target.ty.element() != source.ty.element() {
            return self.refuse(at, "this copies bytes between different types", super::access::PUNNING_HELP);
        }
        let [to, from] = [target.address, source.address];
        let is_same_array = self.values().compare(Cmp::Eq, to.number, from.number);
        let may_overlap = may_overlap && self.kernel.values.int_of(is_same_array) != Some(0);
        let row = match (&target.ty, &source.ty) {
            (ty, _) if may_overlap => ty.without_dimensions(),
            (row @ CType::Array(..), _) | (_, row) => row,
        };
        let (ty, count) = self.length(row, &arguments[2])?;
        let copy_all = |this: &mut Self, is_backwards: bool| {
            this.repeat(count, &ty, at, &mut |this, mut index| {
                if is_backwards {
                    let last = this.values().binary_int(BinOp::Sub, count, 1);
                    index = this.values().binary(BinOp::Sub, last, index);
                }
                let target = this.advance(Place { ty: ty.clone(), address: to }, index, at)?;
                let source = this.advance(Place { ty: ty.clone(), address: from }, index, at)?;
                this.copy(&target, &source, at)
            })
        };
        if may_overlap {
            let moves_up = self.values().compare(Cmp::Lt, from.offset, to.offset);
            self.branch(moves_up, at, |this| copy_all(this, true), |this| copy_all(this, false))?;
        } else {
            copy_all(self, false)?;
        }
        Ok(Typed::pointer(Place { ty: CType::Void, address: to }))
    }

    /// Lowers `body` for each index below `count`, where it handles one `each`.
    fn repeat(
        &mut self,
        count: Value,
        each: &CType,
        at: At,
        body: &mut dyn FnMut(&mut Self, Value) -> Refusable<()>,
    ) -> Refusable<()> {
        // Variables, which pointers always are, cannot be written by a loop that does not carry them.
        let holds_pointers = self.holds_pointers(each, at)?;
        let size = self.scalar_count(each, at)?.unwrap_or(i64::MAX);
        match self.kernel.values.int_of(count) {
            Some(count)
                if count <= 1
                    || count.saturating_mul(size) <= MAX_UNROLLED
                    || (holds_pointers && count <= MAX_POINTERS) =>
            {
                (0..count).try_for_each(|index| {
                    let index = self.values().index(index);
                    self.nested(at, |this| body(this, index))
                })
            }
            _ if holds_pointers => {
                self.refuse(at, "the number of pointers is not constant here", "assign each of them")
            }
            _ => {
                let (index, start) = (self.values().leaf(Type::I64, ""), self.values().index(0));
                let outer = mem::take(&mut self.block);
                self.nested(at, |this| body(this, index))?;
                let (body, span) = (mem::replace(&mut self.block, outer), self.span(at));
                self.block.push(Stmt::Loop(Loop {
                    index,
                    start,
                    end: End::Before(count),
                    carried: Vec::new(),
                    body,
                    span,
                }));
                Ok(())
            }
        }
    }

    /// Lowers `visit` for each number and pointer in `places`, which all have one type.
    fn each_scalar(
        &mut self,
        places: &[Place],
        at: At,
        visit: &dyn Fn(&mut Self, &[Place]) -> Refusable<()>,
    ) -> Refusable<()> {
        match &places[0].ty {
            CType::Array(inner, Some(extent)) => self.repeat(*extent, inner, at, &mut |this, index| {
                let rows = places.iter().map(|place| this.row(place, inner, index, at));
                let rows = rows.collect::<Refusable<Vec<_>>>()?;
                this.each_scalar(&rows, at, visit)
            }),
            CType::Array(_, None) => self.invalid(at, "this array has no size"),
            CType::Struct(id) => self.record(*id, at)?.members.iter().try_for_each(|member| {
                let members = places.iter().map(|place| self.member(place, member, at));
                let members = members.collect::<Refusable<Vec<_>>>()?;
                self.nested(at, |this| this.each_scalar(&members, at, visit))
            }),
            CType::Vector(vector) => (0..vector.lanes).try_for_each(|lane| {
                let lanes: Vec<Place> = places.iter().map(|place| self.lane(place, lane)).collect();
                visit(self, &lanes)
            }),
            _ => visit(self, places),
        }
    }

    /// Sets every byte of `place` to `byte`, which must be 0 unless it holds only integers.
    pub(super) fn fill(&mut self, place: &Place, byte: u8, at: At) -> Refusable<()> {
        self.each_scalar(std::slice::from_ref(place), at, &|this, scalars| {
            let parts = match scalars[0].ty {
                CType::Arithmetic(ty) => {
                    vec![this.values().constant(Scalar::int(ty, u64::from_ne_bytes([byte; 8]).into()))]
                }
                ref pointer => this.zero(pointer, at)?.parts,
            };
            this.write(&scalars[0], &parts, at)
        })
    }

    pub(super) fn copy(&mut self, target: &Place, source: &Place, at: At) -> Refusable<()> {
        self.each_scalar(&[target.clone(), source.clone()], at, &|this, scalars| {
            let value = this.read(scalars[1].clone(), at)?;
            this.write(&scalars[0], &value.parts, at)
        })
    }

    pub(super) fn is_copied_by_loops(&mut self, ty: &CType, at: At) -> Refusable<bool> {
        Ok(matches!(ty, CType::Struct(_)) && self.scalar_count(ty, at)? > Some(MAX_ASSIGNED_AS_VALUE))
    }
}

/// A size as an `I64` product, without the detour through `size_t`.
pub fn signed_size(values: &mut Values, size: Value) -> Value {
    signed(values, size, FACTOR_DEPTH)
}

fn signed(values: &mut Values, size: Value, depth: u32) -> Value {
    let ty = values.ty(size);
    match *values.op(size) {
        _ if depth == 0 => values.cast(size, Type::I64),
        // A size that 32 bits cut short would be a mistake of the C's.
        Op::Cast(inner) | Op::Exact(inner) if ty.bytes() >= 4 && values.ty(inner).is_int() => {
            signed(values, inner, depth - 1)
        }
        Op::Binary(op @ (BinOp::Mul | BinOp::Add | BinOp::Sub), a, b)
            if ty.bytes() == 8 || (op == BinOp::Mul && ty == Type::I32) =>
        {
            let (a, b) = (signed(values, a, depth - 1), signed(values, b, depth - 1));
            values.binary(op, a, b)
        }
        _ => values.cast(size, Type::I64),
    }
}

/// `value / factor`, if the form of `value` shows that nothing remains.
fn divide(values: &mut Values, value: Value, factor: Value, depth: u32) -> Option<Value> {
    match (values.int_of(value), values.int_of(factor)) {
        (_, Some(1)) => return Some(value),
        (_, Some(..=0)) => return None,
        (Some(a), Some(b)) => return (a % b == 0).then(|| values.index(a / b)),
        _ if value == factor => return Some(values.index(1)),
        _ => {}
    }
    let depth = depth.checked_sub(1)?;
    match *values.op(value) {
        Op::Binary(BinOp::Mul, a, b) => {
            if let (Some(multiplier), Some(divisor)) = (values.int_of(b), values.int_of(factor)) {
                let common = greatest_common_divisor(multiplier, divisor);
                let rest = values.index(divisor / common);
                return divide(values, a, rest, depth).map(|a| values.binary_int(BinOp::Mul, a, multiplier / common));
            }
            let (quotient, other) = [(b, a), (a, b)]
                .into_iter()
                .find_map(|(divided, other)| Some((divide(values, divided, factor, depth)?, other)))?;
            Some(values.binary(BinOp::Mul, other, quotient))
        }
        Op::Binary(op @ (BinOp::Add | BinOp::Sub), a, b) => {
            let (a, b) = (divide(values, a, factor, depth)?, divide(values, b, factor, depth)?);
            Some(values.binary(op, a, b))
        }
        _ => None,
    }
}

/// `positive` must be.
fn greatest_common_divisor(any: i64, positive: i64) -> i64 {
    match any.rem_euclid(positive) {
        0 => positive,
        rest => greatest_common_divisor(positive, rest),
    }
}

/// A polynomial that equals the integer `value` in its low `bytes`.
pub fn low_bits(values: &Values, value: Value, bytes: usize, depth: u32) -> Poly {
    let of = |operand| low_bits(values, operand, bytes, depth - 1);
    let poly = match *values.op(value) {
        _ if depth == 0 || values.ty(value).bytes() < bytes => None,
        Op::Cast(a) | Op::Exact(a) if values.ty(a).is_int() => Some(of(a)),
        Op::Binary(BinOp::Add, a, b) => Some(of(a) + of(b)),
        Op::Binary(BinOp::Sub, a, b) => Some(of(a) - of(b)),
        Op::Binary(BinOp::Mul, a, b) => Some(of(a) * of(b)),
        _ => None,
    };
    let is_small = |poly: &Poly| poly.terms().count() <= 16 && poly.terms().all(|term| term.1.abs() < 1 << 40);
    poly.filter(is_small).unwrap_or_else(|| Poly::of(values, value))
}
