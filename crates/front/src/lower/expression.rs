//! Expressions.

use super::Lowerer;
use super::arithmetic::common_type;
use super::ctype::{CType, Place, Typed};
use super::names::Symbol;
use super::objects::Object;
use crate::source::{At, Name, Refusable};
use crate::syntax::{Binary, Expr, ExprKind};
use loopmill_ir::{Op, Scalar, Type, Value};

/// What an expression stands for, before it is read.
pub enum Operand {
    Place(Place),
    Value(Typed),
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
        self.operand(expr).map(drop)
    }

    pub(super) fn type_of(&mut self, expr: &Expr) -> Refusable<CType> {
        let (_, Operand::Place(Place { ty, .. }) | Operand::Value(Typed { ty, .. })) =
            self.arm(|this| this.operand(expr))?;
        Ok(ty)
    }

    fn place(&mut self, expr: &Expr) -> Refusable<Place> {
        match self.operand(expr)? {
            Operand::Place(place) => Ok(place),
            Operand::Value(_) => self.invalid(expr.at, "a variable or an element is needed here"),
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
                ExprKind::Member(parent, name) => this.select_member(parent, name, expr),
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
                let character = Scalar::int(self.char_type(), (*byte).into());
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
            ExprKind::Conditional(cond, then, otherwise) => return self.conditional(cond, then, otherwise, at),
            ExprKind::Comma(first, second) => return self.effects(first).and_then(|()| self.value(second)),
            ExprKind::Cast(name, operand) => {
                return match self.named_type(name)? {
                    CType::Void => self.effects(operand).map(|()| Typed::VOID),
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
            Operand::Place(ref array @ Place { ty: CType::Array(ref inner, _), .. }) if !is_address => {
                let index = self.index(index)?;
                return self.row(array, inner, index, at);
            }
            operand => self.operand_value(operand, at)?,
        };
        let index = self.value(index)?;
        let element = self.binary(Binary::Add, base, index, at)?.as_pointee();
        element.map_or_else(|| self.invalid(at, "only an array or a pointer takes a subscript"), Ok)
    }

    fn select_member(&mut self, parent: &Expr, name: &Name, whole: &Expr) -> Refusable<Place> {
        let name_at = whole.tokens.end - 1;
        let parent = match self.operand(parent)? {
            Operand::Place(place) => place,
            Operand::Value(value) => {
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

    /// Stores `value` in `place`, and returns what it has become.
    fn store(&mut self, place: &Place, value: Typed, at: At) -> Refusable<Typed> {
        let value = self.convert(value, &place.ty, at)?;
        self.write(place, &value.parts, at)?;
        Ok(value)
    }

    fn step(&mut self, op: Binary, target: &Expr, is_prefix: bool, at: At) -> Refusable<Typed> {
        let place = self.place(target)?;
        let (old, one) = (self.read(place.clone(), target.at)?, self.values().int(Type::I32, 1));
        let new = self.binary(op, old.clone(), self.typed(one), at)?;
        let new = self.store(&place, new, target.at)?;
        Ok(if is_prefix { new } else { old })
    }

    fn assign(&mut self, op: Option<Binary>, target: &Expr, source: &Expr, at: At) -> Refusable<Typed> {
        let place = self.place(target)?;
        let value = match op {
            None if self.is_copied_by_loops(&place.ty, at)? => {
                return self.assign_large(&place, source, target.at).map(|()| Typed::VOID);
            }
            None => self.converted(source, &place.ty, self.outline.source.text(target.tokens.end - 1))?,
            Some(op) => {
                let operand = self.value(source)?;
                let old = self.read(place.clone(), target.at)?;
                self.binary(op, old, operand, at)?
            }
        };
        self.store(&place, value, target.at)
    }

    /// Assigns a struct that has too many members to hold them all as values.
    pub(super) fn assign_large(&mut self, place: &Place, source: &Expr, at: At) -> Refusable<()> {
        match self.operand(source)? {
            Operand::Place(from) if from.ty == place.ty => self.copy(place, &from, at),
            operand => self.operand_value(operand, at).and_then(|value| self.store(place, value, at)).map(drop),
        }
    }

    /// `right` is evaluated only if `left` is `goes_on`.
    fn short_circuit(&mut self, left: &Expr, right: &Expr, goes_on: bool, at: At) -> Refusable<Typed> {
        let left = self.condition(left)?;
        let (evaluated, right) = self.arm_when(left, goes_on, |this| this.condition(right))?;
        let (skipped, decided) = self.arm(|this| Ok(this.values().bool(!goes_on)))?;
        let holds = if goes_on {
            self.join(left, at, (evaluated, &[right]), (skipped, &[decided]))
        } else {
            self.join(left, at, (skipped, &[decided]), (evaluated, &[right]))
        };
        Ok(self.as_int(holds[0]))
    }

    fn conditional(&mut self, cond: &Expr, then: &Expr, otherwise: &Expr, at: At) -> Refusable<Typed> {
        let cond = self.condition(cond)?;
        let (then, a) = self.arm_when(cond, true, |this| this.value(then))?;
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
