//! Pixels that a pass reads.

use super::reader::Reader;
use crate::array::{Buffer, Format, View};
use crate::kernels::simd::Isa;
use crate::plan::Selection;
use std::rc::Rc;

#[derive(Clone)]
pub enum Pixels<'a> {
    Borrowed(View<'a>),
    /// They are freed with the last pass that holds them.
    Computed(Rc<Buffer>, Format),
}

impl Pixels<'_> {
    pub fn reader<'r>(&'r self, isa: Isa, selection: &'r Selection) -> Reader<'r> {
        Reader::new(isa, self.view(), selection, matches!(self, Pixels::Borrowed(_)))
    }

    pub fn view(&self) -> View<'_> {
        match self {
            Pixels::Borrowed(view) => *view,
            Pixels::Computed(buffer, format) => View { bytes: buffer.bytes(), format: *format },
        }
    }
}
