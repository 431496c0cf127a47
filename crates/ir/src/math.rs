//! The functions of `<math.h>` that the IR keeps as calls.

macro_rules! functions {
    ($($variant:ident $name:literal $arity:literal $exact:literal,)*) => {
        /// Operands and result share one float type, but for the `I32` exponent of `Ldexp`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Math { $($variant),* }

        impl Math {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The C name of the `double` version.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity),* }
            }

            /// Whether IEEE 754 fixes the result, so that every library gives the same bits.
            pub fn is_exact(self) -> bool {
                match self { $(Self::$variant => $exact),* }
            }
        }
    };
}

functions! {
    Sqrt "sqrt" 1 true,
    Fabs "fabs" 1 true,
    Floor "floor" 1 true,
    Ceil "ceil" 1 true,
    Trunc "trunc" 1 true,
    Round "round" 1 true,
    Rint "rint" 1 true,
    Logb "logb" 1 true,
    Fmin "fmin" 2 true,
    Fmax "fmax" 2 true,
    Fdim "fdim" 2 true,
    Copysign "copysign" 2 true,
    Fmod "fmod" 2 true,
    Remainder "remainder" 2 true,
    Nextafter "nextafter" 2 true,
    Ldexp "ldexp" 2 true,
    Fma "fma" 3 true,
    Exp "exp" 1 false,
    Exp2 "exp2" 1 false,
    Expm1 "expm1" 1 false,
    Log "log" 1 false,
    Log2 "log2" 1 false,
    Log10 "log10" 1 false,
    Log1p "log1p" 1 false,
    Cbrt "cbrt" 1 false,
    Sin "sin" 1 false,
    Cos "cos" 1 false,
    Tan "tan" 1 false,
    Asin "asin" 1 false,
    Acos "acos" 1 false,
    Atan "atan" 1 false,
    Sinh "sinh" 1 false,
    Cosh "cosh" 1 false,
    Tanh "tanh" 1 false,
    Asinh "asinh" 1 false,
    Acosh "acosh" 1 false,
    Atanh "atanh" 1 false,
    Erf "erf" 1 false,
    Erfc "erfc" 1 false,
    Tgamma "tgamma" 1 false,
    Lgamma "lgamma" 1 false,
    Pow "pow" 2 false,
    Atan2 "atan2" 2 false,
    Hypot "hypot" 2 false,
}
