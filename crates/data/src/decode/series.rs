//! Slices that say where they lie, as DICOM's do. Their volume is turned to the nearest RAS, as a NIfTI file's is.

use super::nifti::orientation::{Affine, FileAxis, cross, dot, is_usable, length, nearest_axes, spacing, turned};
use crate::array::{Alignment, Cuboid, DeferredVolume, Fault, Tensor, TensorView, VoxelGrid};
use std::array::from_fn;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Neighbouring slices may lie this share nearer or farther than the mean.
const GAP_SLACK: f64 = 0.05;
/// The steps of two slices may differ by this share.
const STEP_SLACK: f64 = 0.01;

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[i] - b[i])
}

/// Their names seldom tell their order. Returns the affine of their stack, if there are several.
pub fn sort_by_position(
    paths: &mut Vec<PathBuf>,
    open: impl Fn(&Path) -> Result<TensorView<'static>, Fault>,
) -> Result<Option<Affine>, Fault> {
    let place = |path: PathBuf| {
        let slice =
            open(&path).map_err(|fault| fault.within(path.display()))?.alignment.and_then(|told| told.voxels.slice);
        let unplaced = || Fault::mismatch("it does not say where it lies, as the other slices do; move it out");
        Ok((slice.ok_or_else(|| unplaced().within(path.display()))?, path))
    };
    let mut slices = paths.drain(..).map(place).collect::<Result<Vec<_>, Fault>>()?;
    let [across, down, _] = slices[0].0;
    let depth = |[.., corner]: [[f64; 3]; 3]| dot(cross(across, down), corner);
    slices.sort_by(|(one, _), (other, _)| depth(*one).total_cmp(&depth(*other)));
    paths.extend(slices.iter().map(|(_, path)| path.clone()));
    let [([.., first], _), .., ([.., last], _)] = slices[..] else { return Ok(None) };
    let deep = minus(last, first).map(|part| part / (slices.len() - 1) as f64);
    let refuse = |pair: &[(_, PathBuf)], how: String| {
        let [one, other] = [0, 1].map(|i| pair[i].1.display());
        Err(Fault::mismatch(format!("{one} and {other} {how}; keep one whole series in a folder")))
    };
    let differs = |a, b| length(minus(a, b)) > STEP_SLACK * length(a);
    if let Some(pair) = slices.windows(2).find(|pair| (0..2).any(|step| differs(pair[0].0[step], pair[1].0[step]))) {
        return refuse(pair, "differ in their direction or spacing".into());
    }
    let gap = |pair: &[([[f64; 3]; 3], PathBuf)]| minus(pair[1].0[2], pair[0].0[2]);
    let error = |pair: &&[_]| length(minus(gap(pair), deep));
    let worst = slices.windows(2).max_by(|one, other| error(one).total_cmp(&error(other)));
    if let Some(pair) = worst.filter(|pair| error(pair) >= GAP_SLACK * length(deep)) {
        return refuse(
            pair,
            format!("lie {:.3} mm apart, and its slices {:.3} on average", length(gap(pair)), length(deep)),
        );
    }
    let [x, y, z] = from_fn(|row| [across[row], down[row], deep[row], first[row]]);
    let flat = || Fault::mismatch("its slices lie in one plane; keep one whole series in a folder");
    Some([x, y, z, [0.0, 0.0, 0.0, 1.0]]).filter(is_usable).ok_or_else(flat).map(Some)
}

struct Turned {
    stack: TensorView<'static>,
    /// For each of `[z, y, x]`: the stack's axis, and whether it runs the other way.
    axes: [(usize, bool); 3],
}

impl DeferredVolume for Turned {
    fn read(&self, wanted: Cuboid) -> Result<Tensor, Fault> {
        let mut stored = wanted;
        for (axis, &(its, is_flipped)) in self.axes.iter().enumerate() {
            let range = wanted.along(axis);
            stored.corner[its] = if is_flipped { self.stack.shape[its] - range.end } else { range.start };
            stored.size[its] = range.len();
        }
        let voxels = self.stack.read_box(stored)?;
        let voxel = voxels.shape[3..].iter().product::<usize>() * voxels.dtype.size();
        let strides = [stored.size[1] * stored.size[2] * voxel, stored.size[2] * voxel, voxel];
        let [slices, rows, columns] = self.axes.map(|(its, is_flipped)| {
            let side = stored.size[its];
            Vec::from_iter((0..side).map(|at| strides[its] * if is_flipped { side - 1 - at } else { at }))
        });
        let mut out = Tensor::zeros(voxels.dtype, [&wanted.size[..], &voxels.shape[3..]].concat());
        let starts = slices.iter().flat_map(|slice| rows.iter().map(move |row| slice + row));
        for (start, row) in starts.zip(out.bytes_mut().chunks_exact_mut(columns.len() * voxel)) {
            for (column, out) in columns.iter().zip(row.chunks_exact_mut(voxel)) {
                out.copy_from_slice(&voxels.bytes()[start + column..][..voxel]);
            }
        }
        Ok(out)
    }
}

pub fn in_ras(stack: TensorView<'static>, affine: &Affine) -> TensorView<'static> {
    let nearest @ [x, y, z] = nearest_axes(affine);
    let axes = [z, y, x].map(|FileAxis { number, is_flipped }| (2 - number, is_flipped));
    let affine @ [x, y, z, _] = turned(affine, nearest, from_fn(|number| stack.shape[2 - number]));
    let [wide, high, deep] = spacing(&affine);
    let voxels =
        VoxelGrid { spacing: Some([deep, high, wide]), to_world: Some([x, y, z]), slice: None, is_folder: true };
    let shape = [&axes.map(|(its, _)| stack.shape[its])[..], &stack.shape[3..]].concat();
    let volume = TensorView::deferred_volume(stack.dtype, shape, Arc::new(Turned { stack, axes }));
    volume.aligned(Alignment { voxels, ..Alignment::default() })
}
