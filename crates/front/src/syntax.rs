//! The syntax tree. Types are left as written, since array sizes in them are values that only lowering knows.

use crate::source::{At, Name};
use loopmill_ir::{Scalar, Type};
use std::ops::Range;

pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<(Declarator, Option<Initialiser>)>,
}

pub struct Specifiers {
    pub base: BaseType,
    pub class: StorageClass,
    pub is_const: bool,
    /// OpenCL's `__local`.
    pub is_local: bool,
    pub at: At,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StorageClass {
    None,
    Typedef,
    Static,
    Extern,
}

pub enum BaseType {
    Void,
    Arithmetic(Type),
    /// Plain `char`, whose sign depends on the platform.
    Char,
    Named(Name),
    Struct(Tagged<Declaration>),
    Enum(Tagged<Enumerator>),
    OfExpr(Box<Expr>),
    OfType(Box<TypeName>),
    /// Refused only if the kernel uses it.
    Unsupported(Unsupported),
}

#[derive(Clone, Copy)]
pub struct Unsupported {
    pub message: &'static str,
    pub help: &'static str,
    pub at: At,
}

/// A struct or an enum. The first of its tokens identifies it.
pub struct Tagged<T> {
    /// With its keyword, as in `struct point`, so that it differs from any ordinary name.
    pub tag: Option<Name>,
    pub body: Option<Vec<T>>,
    pub tokens: Range<At>,
}

pub struct Enumerator {
    pub name: Name,
    pub value: Option<Expr>,
    pub at: At,
}

pub struct Declarator {
    pub name: Option<Name>,
    /// In the order in which they apply to the base type.
    pub derived: Vec<Derived>,
    pub at: At,
}

impl Declarator {
    /// The parameters, if it declares a function.
    pub fn parameters(&self) -> Option<&Parameters> {
        match self.derived.last() {
            Some(Derived::Function(parameters)) => Some(parameters),
            _ => None,
        }
    }
}

pub enum Derived {
    Pointer,
    Array(Option<Expr>),
    Function(Parameters),
}

pub struct Parameters {
    pub list: Vec<TypeName>,
    pub is_variadic: bool,
}

/// A type as in a cast, or with a name, a parameter.
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

pub enum Initialiser {
    Expr(Expr),
    List(Vec<(Vec<Designator>, Initialiser)>, At),
}

impl Initialiser {
    pub fn at(&self) -> At {
        match self {
            Self::Expr(expr) => expr.at,
            Self::List(_, at) => *at,
        }
    }
}

pub enum Designator {
    Member(Name),
    Index(Expr),
}

pub struct Expr {
    pub kind: ExprKind,
    /// The token that messages and spans point at.
    pub at: At,
    pub tokens: Range<At>,
}

pub enum ExprKind {
    Constant(Scalar),
    LongLiteral,
    Character(u8),
    String(Vec<u8>),
    Name(Name),
    Unary(Unary, Box<Expr>),
    Dereference(Box<Expr>),
    AddressOf(Box<Expr>),
    /// `++` and `--`, with `Add` or `Sub`.
    Step {
        op: Binary,
        target: Box<Expr>,
        is_prefix: bool,
    },
    Binary(Binary, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Assign(Option<Binary>, Box<Expr>, Box<Expr>),
    /// GNU's `a ?: b` has no middle.
    Conditional(Box<Expr>, Option<Box<Expr>>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    Cast(Box<TypeName>, Box<Expr>),
    SizeOfExpr(Box<Expr>),
    SizeOfType(Box<TypeName>),
    Index(Box<Expr>, Box<Expr>),
    /// `p->m` is `(*p).m`.
    Member(Box<Expr>, Name),
    Call(Box<Expr>, Vec<Expr>),
    CompoundLiteral(Box<TypeName>, Box<Initialiser>),
    /// GNU's `({ ... })`.
    Statements(Vec<Statement>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Complement,
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

pub struct Statement {
    pub kind: StatementKind,
    pub tokens: Range<At>,
}

pub enum StatementKind {
    Empty,
    Expr(Expr),
    Declaration(Declaration),
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    Loop(Box<LoopSyntax>),
    Switch(Expr, Vec<Case>),
    Break,
    Continue,
    Return(Option<Expr>),
    /// Leaves the enclosing [`Skippable`](Self::Skippable) with this label.
    Goto(Name),
    /// The statements from a `goto` up to its label.
    Skippable(Name, Vec<Statement>),
    /// Refused only if it can be reached.
    Unsupported(Unsupported),
}

/// `for`, `while` or `do`.
pub struct LoopSyntax {
    pub init: Option<Statement>,
    pub cond: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
    pub is_do: bool,
}

/// Statements of a `switch`, from some labels up to the next. Those before the first label have none.
#[derive(Default)]
pub struct Case {
    /// Each with its last value, if it is a range such as GNU's `1 ... 9`.
    pub labels: Vec<(Expr, Option<Expr>)>,
    pub is_default: bool,
    pub body: Vec<Statement>,
}
