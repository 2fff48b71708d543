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

/// The steps to the next column and row, which are zero where they are not known, and the first pixel.
type Slice = [[f64; 3]; 3];

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[i] - b[i])
}

/// The slices of a stack, in its order, and what to call each.
struct Stack<'a> {
    slices: &'a [Slice],
    name: &'a dyn Fn(usize) -> String,
    /// For slices that make no volume.
    fix: &'a str,
}

impl Stack<'_> {
    /// `None` for a single slice.
    fn affine(&self) -> Result<Option<Affine>, Fault> {
        let Stack { slices, name, fix } = *self;
        let [[across, down, first], .., [.., last]] = *slices else { return Ok(None) };
        let deep = minus(last, first).map(|part| part / (slices.len() - 1) as f64);
        let refuse = |at, how: &str| Err(Fault::mismatch(format!("{} and {} {how}; {fix}", name(at), name(at + 1))));
        let differs = |a, b| length(minus(a, b)) > STEP_SLACK * length(a);
        if let Some(at) = slices.windows(2).position(|pair| (0..2).any(|step| differs(pair[0][step], pair[1][step]))) {
            return refuse(at, "differ in their direction or spacing");
        }
        let gap = |at: usize| minus(slices[at + 1][2], slices[at][2]);
        let error = |at: &usize| length(minus(gap(*at), deep));
        let worst = (0..slices.len() - 1).max_by(|one, other| error(one).total_cmp(&error(other)));
        if let Some(at) = worst.filter(|at| error(at) >= GAP_SLACK * length(deep)) {
            let how = format!("lie {:.3} mm apart, and its slices {:.3} on average", length(gap(at)), length(deep));
            return refuse(at, &how);
        }
        let [x, y, z] = from_fn(|row| [across[row], down[row], deep[row], first[row]]);
        let flat = || Fault::mismatch(format!("its slices lie in one plane; {fix}"));
        Some([x, y, z, [0.0, 0.0, 0.0, 1.0]]).filter(is_usable).ok_or_else(flat).map(Some)
    }
}

/// Of the frames of one file, as they are stored.
pub fn affine_of_frames(slices: &[Slice]) -> Result<Option<Affine>, Fault> {
    let fix = "convert it to NIfTI, or read it as a clip, with `frames` in place of `dimensions: 3`";
    Stack { slices, name: &|number| format!("frame {number}"), fix }.affine()
}

/// Slices without steps cannot be placed, so they go by their names, as a mask's that was drawn on them do.
fn check_names(slices: &[(Slice, PathBuf)]) -> Result<(), Fault> {
    let gaps: Vec<_> = slices.windows(2).map(|pair| minus(pair[1].0[2], pair[0].0[2])).collect();
    let Some(&direction) = gaps.iter().find(|gap| length(**gap) > 0.0) else { return Ok(()) };
    let Some(at) = gaps.iter().position(|gap| dot(*gap, direction) <= 0.0) else { return Ok(()) };
    Err(Fault::mismatch(format!(
        "its slices lack PixelSpacing, ImageOrientationPatient or ImagePositionPatient, so they go by their names, but \
         by position or InstanceNumber {} does not follow {}; add those tags, or number the files in their order",
        slices[at + 1].1.display(),
        slices[at].1.display()
    )))
}

/// Their names seldom tell their order. Returns the affine of their stack, if there are several and they tell it.
pub fn sort_by_position(
    paths: &mut Vec<PathBuf>,
    open: impl Fn(&Path) -> Result<TensorView<'static>, Fault>,
) -> Result<Option<Affine>, Fault> {
    let place = |path: &PathBuf| {
        let slice =
            open(path).map_err(|fault| fault.within(path.display()))?.alignment.and_then(|told| told.voxels.slice);
        let unplaced = || Fault::mismatch("it does not say where it lies, as the other slices do; move it out");
        Ok((slice.ok_or_else(|| unplaced().within(path.display()))?, path.clone()))
    };
    let mut placed = paths.iter().map(place).collect::<Result<Vec<_>, Fault>>()?;
    let Some(&([across, down, _], _)) = placed.iter().find(|([across, ..], _)| length(*across) > 0.0) else {
        return check_names(&placed).map(|()| None);
    };
    let depth = |[.., corner]: Slice| dot(cross(across, down), corner);
    placed.sort_by(|(one, _), (other, _)| depth(*one).total_cmp(&depth(*other)));
    let slices: Vec<Slice>;
    (slices, *paths) = placed.into_iter().unzip();
    let fix = "keep one whole series in a folder";
    Stack { slices: &slices, name: &|number| paths[number].display().to_string(), fix }.affine()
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
    let is_folder = stack.alignment.as_ref().is_some_and(|told| told.voxels.is_folder);
    let voxels = VoxelGrid { spacing: Some([deep, high, wide]), to_world: Some([x, y, z]), slice: None, is_folder };
    let shape = [&axes.map(|(its, _)| stack.shape[its])[..], &stack.shape[3..]].concat();
    let volume = TensorView::deferred_volume(stack.dtype, shape, Arc::new(Turned { stack, axes }));
    volume.aligned(Alignment { voxels, ..Alignment::default() })
}
