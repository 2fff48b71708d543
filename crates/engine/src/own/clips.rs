//! A clip's frames as one array for a step, and back. Frames may differ in their counts of objects.

use super::results::{Arrays, Results, rows_of};
use crate::array::{Fault, Tensor};
use crate::graph::Kind;
use crate::graph::types::with_dependants;
use crate::plan::Fields;

/// Into the start of each axis of `out`, which has the `room`.
fn copy_into(out: &mut [u8], room: &[usize], bytes: &[u8], shape: &[usize]) {
    if room == shape || bytes.is_empty() {
        return out[..bytes.len()].copy_from_slice(bytes);
    }
    for (out, row) in out.chunks_exact_mut(out.len() / room[0]).zip(bytes.chunks_exact(bytes.len() / shape[0])) {
        copy_into(out, &room[1..], row, &shape[1..]);
    }
}

/// Frames on a first axis. Coordinates are padded with NaN, which outlasts a step's arithmetic, and others with 0.
pub fn stacked(frames: &[Tensor], kind: Kind) -> Result<Tensor, Fault> {
    // An empty list has any dtype and rank.
    let mut filled = frames.iter().filter(|frame| !frame.bytes().is_empty());
    let Tensor { dtype, shape, .. } = filled.next().unwrap_or(&frames[0]);
    if let Some(other) = filled.find(|frame| (frame.dtype, frame.shape.len()) != (*dtype, shape.len())) {
        let both = format!("one frame has {dtype} {shape:?} and another {} {:?}", other.dtype, other.shape);
        return Err(Fault::step(format!("{both}; give all frames one dtype and as many axes")));
    }
    let longest = |axis: usize| frames.iter().flat_map(|frame| frame.shape.get(axis)).copied().max().unwrap_or(0);
    let room: Vec<usize> = (0..shape.len()).map(longest).collect();
    let len: usize = room.iter().product();
    let mut clip = Tensor::zeros(*dtype, [&[frames.len()], &room[..]].concat());
    if kind.is_annotation() {
        (0..frames.len() * len).for_each(|at| dtype.write(clip.bytes_mut(), at, f64::NAN));
    }
    for (out, frame) in clip.bytes_mut().chunks_exact_mut((len * dtype.size()).max(1)).zip(frames) {
        copy_into(out, &room, frame.bytes(), &frame.shape);
    }
    Ok(clip)
}

impl Results<'_> {
    pub fn check_clip(&self, arrays: &Arrays, frames: usize) -> Result<(), Fault> {
        for (written, array) in arrays {
            let (name, field) = self.field_for(written)?;
            let gave = format!("it gave `{name}` as {:?}", array.shape);
            let least_axes = 1 + usize::from(field.kind.is_annotation() || field.of.is_some());
            if field.is_clip && (array.shape.first() != Some(&frames) || array.shape.len() < least_axes) {
                return Err(Fault::step(format!("{gave} for a clip of {frames} frames; keep them on the first axis")));
            }
            let owner = field.of.as_ref().and_then(|owner| Some((owner, self.given(arrays, owner)?)));
            if let Some((owner, rows)) = owner.filter(|(_, rows)| rows.shape.get(1) != array.shape.get(1)) {
                return Err(Fault::step(format!("{gave}, and `{owner}` as {:?}; give both as many rows", rows.shape)));
            }
            // Nothing tells whether the step has moved an object to another frame or row.
            let owner = name.to_string();
            if let Some(left) = with_dependants(self.after, &owner).find(|other| self.given(arrays, other).is_none()) {
                let message = format!("it gave `{name}` without `{left}`, whose rows belong to them");
                return Err(Fault::step(format!("{message}; let it read and give both")));
            }
        }
        Ok(())
    }

    /// One frame's share of results that have been checked, without the rows that only pad it.
    pub fn frame(&self, arrays: &Arrays, frame: usize, fields: &Fields) -> Result<Arrays, Fault> {
        let share = |(written, array): (&String, &Tensor)| {
            let (name, field) = self.field_for(written)?;
            if !field.is_clip {
                return Ok((written.clone(), array.view().to_tensor()));
            }
            let own = array.view().slice(frame).to_tensor();
            let Some(owner) = field.of.as_deref().or(field.kind.is_annotation().then_some(name)) else {
                return Ok((written.clone(), own));
            };
            let kept: Vec<usize> = match self.given(arrays, owner) {
                Some(objects) => {
                    let objects = objects.view().slice(frame).to_tensor();
                    let is_object = |&row: &usize| !objects.view().slice(row).values().all(f64::is_nan);
                    (0..objects.shape[0]).filter(is_object).collect()
                }
                None => (0..fields.get(owner).map_or(0, rows_of).min(own.shape[0])).collect(),
            };
            Ok((written.clone(), own.rows(&kept)))
        };
        arrays.iter().map(share).collect()
    }
}
