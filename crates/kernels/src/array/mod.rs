//! Element types, and the memory that holds them.

pub mod block;
pub mod buffer;
pub mod census;
pub mod cuboid;
pub mod dtype;
pub mod fault;
pub mod georeference;
pub mod region;
pub mod secrets;
pub mod tensor;
pub mod view;

pub use block::within_memory;
pub use buffer::{Buffer, Pool};
pub use cuboid::{Cuboid, VoxelGrid, stacked};
pub use dtype::{DType, Element};
pub use fault::{DataErrorKind, Fault, printable, show_bytes};
pub use georeference::Georeference;
pub use region::Region;
pub use tensor::{Alignment, Decoded, Deferred, DeferredClip, DeferredVolume, Tensor, TensorView};
pub use view::{Format, Shape, View, ViewMut};
