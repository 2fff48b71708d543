//! Element types.

use crate::array::fault::Fault;
use half::f16;
use serde::{Deserialize, Serialize};

mod sealed {
    pub trait Sealed {}
}

/// A Rust number type that arrays can hold.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// Its dtype.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident $type:ty, $name:literal, $code:literal, $to_f64:expr, $from_f64:expr;)*) => {
        /// The type of an array's elements, under NumPy's names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = $name] #[serde(rename = $name)] $variant,)*
            /// bool, one byte each
            #[serde(rename = "bool")]
            Bool,
        }

        $(
            impl sealed::Sealed for $type {}
            impl Element for $type {
                const DTYPE: DType = DType::$variant;
            }
        )*

        impl DType {
            /// Every type that this release knows.
            pub const ALL: &[DType] = &[$(DType::$variant,)* DType::Bool];

            /// NumPy's name for it.
            pub fn name(self) -> &'static str {
                match self { $(DType::$variant => $name,)* DType::Bool => "bool" }
            }

            /// The bytes in one element.
            #[inline]
            pub fn size(self) -> usize {
                match self { $(DType::$variant => size_of::<$type>(),)* DType::Bool => 1 }
            }

            /// NumPy's kind and size, as in `.npy` headers.
            #[doc(hidden)]
            pub fn code(self) -> &'static str {
                match self { $(DType::$variant => $code,)* DType::Bool => "b1" }
            }

            /// Element `index` of `bytes`.
            #[inline]
            #[doc(hidden)]
            pub fn read(self, bytes: &[u8], index: usize) -> f64 {
                match self {
                    $(DType::$variant => {
                        let size = size_of::<$type>();
                        $to_f64(bytemuck::pod_read_unaligned::<$type>(&bytes[index * size..][..size]))
                    })*
                    DType::Bool => f64::from(bytes[index] != 0),
                }
            }

            /// Integers are rounded, ties to even, and saturated; NaN becomes 0.
            #[inline]
            #[doc(hidden)]
            pub fn write(self, bytes: &mut [u8], index: usize, value: f64) {
                match self {
                    $(DType::$variant => {
                        let element: $type = $from_f64(value);
                        let size = size_of::<$type>();
                        bytes[index * size..][..size].copy_from_slice(bytemuck::bytes_of(&element));
                    })*
                    DType::Bool => bytes[index] = u8::from(value != 0.0),
                }
            }
        }
    };
}

dtypes! {
    U8 u8, "uint8", "u1", f64::from, |v: f64| v.round_ties_even() as u8;
    I8 i8, "int8", "i1", f64::from, |v: f64| v.round_ties_even() as i8;
    U16 u16, "uint16", "u2", f64::from, |v: f64| v.round_ties_even() as u16;
    I16 i16, "int16", "i2", f64::from, |v: f64| v.round_ties_even() as i16;
    U32 u32, "uint32", "u4", f64::from, |v: f64| v.round_ties_even() as u32;
    I32 i32, "int32", "i4", f64::from, |v: f64| v.round_ties_even() as i32;
    U64 u64, "uint64", "u8", |v| v as f64, |v: f64| v.round_ties_even() as u64;
    I64 i64, "int64", "i8", |v| v as f64, |v: f64| v.round_ties_even() as i64;
    F16 f16, "float16", "f2", f64::from, |v: f64| f16::from_f32(v as f32);
    F32 f32, "float32", "f4", f64::from, |v: f64| v as f32;
    F64 f64, "float64", "f8", |v| v, |v| v;
}

impl DType {
    /// The dtypes that the vector kernels read.
    #[doc(hidden)]
    pub const PIXELS: [DType; 4] = [DType::U8, DType::U16, DType::I16, DType::F32];

    #[doc(hidden)]
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, DType::F16 | DType::F32 | DType::F64)
    }

    /// The lowest and highest value of an integer type.
    #[doc(hidden)]
    #[inline]
    pub fn limits(self) -> Option<[f64; 2]> {
        let count = 256f64.powi(self.size() as i32);
        match self.code().as_bytes()[0] {
            b'u' => Some([0.0, count - 1.0]),
            b'i' => Some([-count / 2.0, count / 2.0 - 1.0]),
            b'b' => Some([0.0, 1.0]),
            _ => None,
        }
    }

    /// Whether `value` is stored without change.
    #[doc(hidden)]
    #[inline]
    pub fn holds(self, value: f64) -> bool {
        let mut bytes = [0; 8];
        self.write(&mut bytes, 0, value);
        self.read(&bytes, 0) == value
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Whether every value fits. It stops at the first that does not.
fn convert_each<From: Element, To: Element + TryFrom<From>>(bytes: &[u8], out: &mut [u8]) -> bool {
    out.chunks_exact_mut(size_of::<To>()).zip(bytes.chunks_exact(size_of::<From>())).all(|(slot, element)| {
        let converted = To::try_from(bytemuck::pod_read_unaligned::<From>(element));
        converted.map(|converted| slot.copy_from_slice(bytemuck::bytes_of(&converted))).is_ok()
    })
}

/// For the dtypes that masks and scans usually go between. `false` for others, and if a value does not fit.
fn convert_quickly(from: DType, bytes: &[u8], to: DType, out: &mut [u8]) -> bool {
    macro_rules! pairs {
        ($($from:ty => $($to:ty),+;)*) => {$($(
            if (from, to) == (<$from>::DTYPE, <$to>::DTYPE) {
                return convert_each::<$from, $to>(bytes, out);
            }
        )+)*};
    }
    pairs! {
        u8 => u16, i16, i32, i64, f32;
        i8 => u8, i16, i64;
        u16 => u8, i16, i32, i64, f32;
        i16 => u8, u16, i32, i64, f32;
        i32 => u8, u16, i16, i64;
        i64 => u8, u16, i16, i32;
    }
    false
}

/// Floats may round to a narrower float. Any other change of a value is an error.
#[doc(hidden)]
pub fn convert_exactly(from: DType, bytes: &[u8], to: DType, out: &mut [u8]) -> Result<(), Fault> {
    match (from, to) {
        _ if from == to => out.copy_from_slice(bytes),
        _ if convert_quickly(from, bytes, to, out) => {}
        _ => {
            let may_round = from.is_float() && to.is_float();
            for i in 0..bytes.len() / from.size() {
                let value = from.read(bytes, i);
                to.write(out, i, value);
                // Beyond 2^53, the float64 on the way has already lost the value.
                let is_changed = || to.read(out, i) != value || value.abs() >= (1u64 << 53) as f64;
                if !may_round && is_changed() {
                    let message = format!("the value {value} does not fit {to}; use a dtype that holds it");
                    return Err(Fault::mismatch(message));
                }
            }
        }
    }
    Ok(())
}
