//! Expressions.

use super::Lowerer;
use super::arithmetic::common_type;
use super::ctype::{CType, Place, Typed};
use super::names::Symbol;
use super::objects::Object;
use crate::source::{At, Name, Refusable};
use crate::syntax::{Binary, Expr, ExprKind};
use loopmill_ir::{Op, Scalar, Type, Value};

const NO_PLACE: &str = "a variable or an element is needed here";

/// What an expression stands for, before it is read.
#[derive(Clone)]
pub enum Operand {
    Place(Place),
    Value(Typed),
    /// Several lanes of a vector, as in `v.xy`, and the vector that they make.
    Lanes(CType, Vec<Place>),
}

impl Operand {
    fn ty(&self) -> &CType {
        let (Self::Place(Place { ty, .. }) | Self::Value(Typed { ty, .. }) | Self::Lanes(ty, _)) = self;
        ty
    }
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Refusable<Typed> {
        let operand = self.operand(expr)?;
        self.operand_value(operand, expr.at)
    }

    pub(super) fn operand_value(&mut self, operand: Operand, at: At) -> Refusable<Typed> {
        match operand {
            Operand::Place(place) => self.read(place, at),
            Operand::Value(value) => Ok(value),
            Operand::Lanes(ty, lanes) => {
                let parts = lanes.into_iter().map(|lane| Ok(self.read(lane, at)?.parts[0]));
                Ok(Typed { ty, parts: parts.collect::<Refusable<_>>()? })
            }
        }
    }

    /// The value of `expr` as if assigned to `name`, of type `ty`.
    pub(super) fn converted(&mut self, expr: &Expr, ty: &CType, name: &str) -> Refusable<Typed> {
        if let Some(allocated) = self.allocation(expr, ty, name)? {
            return Ok(allocated);
        }
        let value = self.value(expr)?;
        self.convert(value, ty, expr.at)
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Refusable<Value> {
        let value = self.value(expr)?;
        self.truth(&value, expr.at)
    }

    /// An integer expression as an `I64`.
    pub(super) fn index(&mut self, expr: &Expr) -> Refusable<Value> {
        let value = self.value(expr)?;
        self.as_index(&value, expr.at)
    }

    /// Lowers `expr` for its effects alone.
    pub(super) fn effects(&mut self, expr: &Expr) -> Refusable<()> {
        self.launches.discarded = Some(expr.at).filter(|_| matches!(expr.kind, ExprKind::Call(..)));
        self.operand(expr).map(drop)
    }

    pub(super) fn type_of(&mut self, expr: &Expr) -> Refusable<CType> {
        let was_only_typing = std::mem::replace(&mut self.objects.is_only_typing, true);
        let lowered = self.arm(|this| this.operand(expr));
        self.objects.is_only_typing = was_only_typing;
        Ok(lowered?.1.ty().clone())
    }

    fn place(&mut self, expr: &Expr) -> Refusable<Place> {
        match self.operand(expr)? {
            Operand::Place(place) => Ok(place),
            _ => self.invalid(expr.at, NO_PLACE),
        }
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Refusable<Operand> {
        let at = expr.at;
        self.nested(at, |this| {
            let place = match &expr.kind {
                ExprKind::Name(name) => return this.name(name, at),
                ExprKind::String(bytes) => this.string_literal(bytes, at),
                ExprKind::Dereference(pointer) => {
                    let pointer = this.value(pointer)?;
                    pointer.as_pointee().map_or_else(|| this.invalid(at, "a pointer is needed here"), Ok)
                }
                ExprKind::Index(base, index) => this.subscript(base, index, false),
                ExprKind::Member(parent, name) => match this.operand(parent)? {
                    vector if vector.ty().as_vector().is_some() => {
                        return this.swizzle(vector, name, expr.tokens.end - 1);
                    }
                    parent => this.select_member(parent, name, expr),
                },
                ExprKind::CompoundLiteral(ty, initialiser) => {
                    let ty = this.named_type(ty)?;
                    this.initialised_local(None, ty, initialiser, at)
                }
                _ => return this.computed(expr).map(Operand::Value),
            };
            place.map(Operand::Place)
        })
    }

    /// An expression that names no place.
    fn computed(&mut self, expr: &Expr) -> Refusable<Typed> {
        let at = expr.at;
        let number = match &expr.kind {
            ExprKind::Constant(scalar) => self.values().constant(*scalar),
            ExprKind::Character(byte) => {
                let character = Scalar::int(self.char_type(at), (*byte).into());
                self.values().constant(character.cast(Type::I32))
            }
            ExprKind::LongLiteral => {
                let token = self.outline.source.text(at).into();
                self.values().make(Op::LongLiteral(token), Type::LongDouble)
            }
            ExprKind::SizeOfExpr(operand) => self.type_of(operand).and_then(|ty| self.size_of(&ty, expr))?,
            ExprKind::SizeOfType(name) => self.named_type(name).and_then(|ty| self.size_of(&ty, expr))?,
            ExprKind::Unary(op, operand) => return self.value(operand).and_then(|value| self.unary(*op, &value, at)),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                return self.binary(*op, left, right, at);
            }
            ExprKind::AddressOf(operand) => {
                let place = match &operand.kind {
                    ExprKind::Index(base, index) => self.subscript(base, index, true),
                    _ => self.place(operand),
                };
                return place.map(Typed::pointer);
            }
            ExprKind::Step { op, target, is_prefix } => return self.step(*op, target, *is_prefix, at),
            ExprKind::Assign(op, target, value) => return self.assign(*op, target, value, at),
            ExprKind::And(left, right) => return self.short_circuit(left, right, true, at),
            ExprKind::Or(left, right) => return self.short_circuit(left, right, false, at),
            ExprKind::Conditional(cond, then, otherwise) => {
                return self.conditional(cond, then.as_deref(), otherwise, at);
            }
            ExprKind::Comma(first, second) => return self.effects(first).and_then(|()| self.value(second)),
            ExprKind::Cast(name, operand) => {
                return match self.named_type(name)? {
                    CType::Void => self.effects(operand).map(|()| Typed::VOID),
                    ty @ CType::Vector(_) => self.vector_literal(&ty, operand),
                    ty => self.converted(operand, &ty, "heap"),
                };
            }
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments),
            ExprKind::Statements(statements) => return self.statement_expression(statements, at),
            _ => return self.value(expr),
        };
        Ok(self.typed(number))
    }

    fn name(&mut self, name: &Name, at: At) -> Refusable<Operand> {
        match self.symbol(name, at)? {
            Symbol::Object(place) => Ok(Operand::Place(place)),
            Symbol::Enumerator(constant) => Ok(Operand::Value(self.typed(constant))),
            _ => self.invalid(at, format!("`{name}` is a type, not a value")),
        }
    }

    /// `base[index]`. If only its address is taken, it may lie past the end of its row.
    fn subscript(&mut self, base: &Expr, index: &Expr, is_address: bool) -> Refusable<Place> {
        let at = base.at;
        let base = match self.operand(base)? {
            vector if vector.ty().as_vector().is_some() => {
                return self.refuse(at, "a vector takes no subscript in OpenCL C 1.2", "name the lane, as in `v.s0`");
            }
            Operand::Place(ref array @ Place { ty: CType::Array(ref inner, _), .. }) if !is_address => {
                let index = self.index(index)?;
                return self.row(array, inner, index, at);
            }
            Operand::Place(pointer) if let Some(length) = self.row_length(&pointer).filter(|_| !is_address) => {
                let (row, index) = (self.read(pointer, at)?, self.index(index)?);
                let index = self.values().make(Op::Within(index, length), Type::I64);
                let Some(first) = row.as_pointee() else { return self.invalid(at, NO_PLACE) };
                return self.advance(first, index, at);
            }
            operand => self.operand_value(operand, at)?,
        };
        let index = self.value(index)?;
        let element = self.binary(Binary::Add, base, index, at)?.as_pointee();
        element.map_or_else(|| self.invalid(at, "only an array or a pointer takes a subscript"), Ok)
    }

    fn select_member(&mut self, parent: Operand, name: &Name, whole: &Expr) -> Refusable<Place> {
        let name_at = whole.tokens.end - 1;
        let parent = match parent {
            Operand::Place(place) => place,
            other => {
                let value = self.operand_value(other, whole.at)?;
                let place = self.automatic(Object { site: self.site(name_at), name: "result", ty: &value.ty })?;
                self.write(&place, &value.parts, whole.at)?;
                place
            }
        };
        let CType::Struct(id) = parent.ty else {
            return self.invalid(name_at, format!("`{name}` is asked of something that is no struct"));
        };
        match self.record(id, whole.at)?.members.iter().find(|member| member.name == *name) {
            Some(member) => self.member(&parent, member, whole.at),
            None => self.invalid(name_at, format!("this struct has no member `{name}`")),
        }
    }

    /// Stores `value` in `target`, and returns what it has become.
    fn store(&mut self, target: &Operand, value: Typed, at: At) -> Refusable<Typed> {
        let value = self.convert(value, target.ty(), at)?;
        match target {
            Operand::Place(place) => self.write(place, &value.parts, at)?,
            Operand::Lanes(_, lanes) => {
                lanes.iter().zip(value.parts.chunks(1)).try_for_each(|(lane, part)| self.write(lane, part, at))?
            }
            Operand::Value(_) => return self.invalid(at, NO_PLACE),
        }
        Ok(value)
    }

    fn step(&mut self, op: Binary, target: &Expr, is_prefix: bool, at: At) -> Refusable<Typed> {
        let place = self.operand(target)?;
        let (old, one) = (self.operand_value(place.clone(), target.at)?, self.values().int(Type::I32, 1));
        let new = self.binary(op, old.clone(), self.typed(one), at)?;
        let new = self.store(&place, new, target.at)?;
        Ok(if is_prefix { new } else { old })
    }

    fn assign(&mut self, op: Option<Binary>, target: &Expr, source: &Expr, at: At) -> Refusable<Typed> {
        let place = self.operand(target)?;
        let value = match (op, &place) {
            (None, Operand::Place(large)) if self.is_copied_by_loops(&large.ty, at)? => {
                return self.assign_large(large, source, target.at).map(|()| Typed::VOID);
            }
            (None, Operand::Place(entry)) if let Some(row) = self.allocate_row(entry, source, target.at)? => {
                return Ok(row);
            }
            (None, _) => self.converted(source, place.ty(), self.outline.source.text(target.tokens.end - 1))?,
            (Some(op), _) => {
                let operand = self.value(source)?;
                let old = self.operand_value(place.clone(), target.at)?;
                self.binary(op, old, operand, at)?
            }
        };
        self.store(&place, value, target.at)
    }

    /// Assigns a struct that has too many members to hold them all as values.
    pub(super) fn assign_large(&mut self, place: &Place, source: &Expr, at: At) -> Refusable<()> {
        match self.operand(source)? {
            Operand::Place(from) if from.ty == place.ty => self.copy(place, &from, at),
            operand => self
                .operand_value(operand, at)
                .and_then(|value| self.store(&Operand::Place(place.clone()), value, at))
                .map(drop),
        }
    }

    /// `right` is evaluated only if `left` is `goes_on`.
    fn short_circuit(&mut self, left: &Expr, right: &Expr, goes_on: bool, at: At) -> Refusable<Typed> {
        let first = self.value(left)?;
        if first.ty.as_vector().is_some() {
            let second = self.value(right)?;
            return self.vector_logic(&first, &second, goes_on, at);
        }
        let left = self.truth(&first, left.at)?;
        let (evaluated, right) = self.arm_when(left, goes_on, |this| this.condition(right))?;
        let (skipped, decided) = self.arm(|this| Ok(this.values().bool(!goes_on)))?;
        let holds = if goes_on {
            self.join(left, at, (evaluated, &[right]), (skipped, &[decided]))
        } else {
            self.join(left, at, (skipped, &[decided]), (evaluated, &[right]))
        };
        Ok(self.as_int(holds[0]))
    }

    fn conditional(&mut self, cond: &Expr, then: Option<&Expr>, otherwise: &Expr, at: At) -> Refusable<Typed> {
        let test = self.value(cond)?;
        let then = |this: &mut Self| then.map_or(Ok(test.clone()), |then| this.value(then));
        if test.ty.as_vector().is_some() {
            let (then, otherwise) = (then(self)?, self.value(otherwise)?);
            return self.select_lanes(&otherwise, &then, &test, at);
        }
        let cond = self.truth(&test, cond.at)?;
        let (then, a) = self.arm_when(cond, true, then)?;
        let (otherwise, b) = self.arm_when(cond, false, |this| this.value(otherwise))?;
        let ty = match (&a.ty, &b.ty) {
            (CType::Arithmetic(a), CType::Arithmetic(b)) => CType::Arithmetic(common_type(*a, *b)),
            (CType::Arithmetic(_), other) | (_, other @ CType::Void) => other.clone(),
            (CType::Pointer(pointee), other @ CType::Pointer(_)) if **pointee == CType::Void => other.clone(),
            (ty, _) => ty.clone(),
        };
        let (a, b) = (self.convert(a, &ty, at)?, self.convert(b, &ty, at)?);
        Ok(Typed { ty, parts: self.join(cond, at, (then, &a.parts), (otherwise, &b.parts)) })
    }
}
