use crate::arrays::{Held, to_array};
use crate::errors::{DataError, detached};
use pyo3::prelude::*;

#[pyclass(frozen, module = "augspec._native")]
pub struct Placement {
    pub pipeline: augspec::Pipeline,
    pub placement: augspec::Placement,
}

#[pymethods]
impl Placement {
    fn matrix(&self) -> Option<Vec<Vec<f64>>> {
        let of_volume = || Some(self.placement.volume_matrix()?.map(Vec::from).into());
        self.placement.matrix().map(|rows| rows.map(Vec::from).into()).or_else(of_volume)
    }

    fn views(&self) -> &[usize] {
        self.placement.views()
    }

    fn carry<'py>(&self, array: Bound<'py, PyAny>, kind: Option<String>, is_back: bool) -> PyResult<Bound<'py, PyAny>> {
        let unknown = |kind| {
            DataError::new_err(format!(
                "`{kind}` is no kind; use image, map, mask, boxes, polygons, keypoints or intrinsics"
            ))
        };
        let kind =
            kind.map(|kind| serde_json::from_value(kind.as_str().into()).map_err(|_| unknown(kind))).transpose()?;
        let held = Held::of(&array)?;
        let view = held.as_ref().and_then(Held::view).ok_or_else(|| DataError::new_err("give an array of numbers"))?;
        let carry = if is_back { augspec::Placement::to_input } else { augspec::Placement::to_output };
        to_array(array.py(), detached(array.py(), &self.pipeline, || carry(&self.placement, view, kind))?, 0)
    }
}
