//! Where a file's voxels lie in the world, and which swaps and flips of its axes come nearest to RAS.

use super::header::{Header, Qform};
use crate::array::Fault;
use std::array::from_fn;

/// From a voxel's indices and 1 to millimetres to the right, the front and the top. Whole indices are centres.
pub type Affine = [[f64; 4]; 4];
/// Three vectors.
type Columns = [[f64; 3]; 3];

/// The axis of the file that an axis of the array runs along.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileAxis {
    /// 0 for the one that varies fastest, which is nibabel's first.
    pub number: usize,
    pub is_flipped: bool,
}

pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

pub fn length(vector: [f64; 3]) -> f64 {
    dot(vector, vector).sqrt()
}

/// The step from one voxel to the next, along each axis.
fn steps(affine: &Affine) -> Columns {
    from_fn(|axis| from_fn(|row| affine[row][axis]))
}

/// In the order of the affine's axes.
pub fn spacing(affine: &Affine) -> [f64; 3] {
    steps(affine).map(length)
}

fn directions(affine: &Affine) -> Columns {
    steps(affine).map(|step| step.map(|part| part / length(step)))
}

/// Its axes have a length, and do not lie in one plane.
pub fn is_usable(affine: &Affine) -> bool {
    let [i, j, k] = directions(affine);
    affine.as_flattened().iter().all(|number| number.is_finite()) && dot(i, cross(j, k)).abs() > 1e-6
}

fn rows_of(&Qform { quaternion, offset, pixdim: [mirror, sides @ ..] }: &Qform) -> [[f64; 4]; 3] {
    // For half a turn, only rounding is left of the first part.
    let rest = 1.0 - dot(quaternion, quaternion);
    let a = if rest < 3.0 * f64::from(f32::EPSILON) { 0.0 } else { rest.sqrt() };
    let twice = 2.0 / (a * a + dot(quaternion, quaternion));
    let steps: Columns = from_fn(|axis| {
        let unit = from_fn(|i| f64::from(i == axis));
        let once = cross(quaternion, unit);
        let again = cross(quaternion, once);
        // A flat picture may leave its last side at 0.
        let side = if sides[axis] == 0.0 { 1.0 } else { sides[axis].abs() };
        let sign = if axis == 2 && mirror == -1.0 { -1.0 } else { 1.0 };
        from_fn(|i| (unit[i] + twice * (a * once[i] + again[i])) * side * sign)
    });
    from_fn(|row| [steps[0][row], steps[1][row], steps[2][row], offset[row]])
}

/// The sform if it is usable, or else the qform.
pub fn file_affine(header: &Header) -> Result<Affine, Fault> {
    let forms = header.sform.into_iter().chain(header.qform.as_ref().map(rows_of));
    let in_millimetres = |rows: [[f64; 4]; 3]| {
        let [x, y, z] = rows.map(|row| row.map(|number| number * header.millimetres));
        [x, y, z, [0.0, 0.0, 0.0, 1.0]]
    };
    forms.map(in_millimetres).find(is_usable).ok_or_else(|| {
        let why = match (&header.sform, &header.qform) {
            (None, None) => "`sform_code` and `qform_code` are both 0",
            _ => "its affine is flat or not finite",
        };
        Fault::damaged(format!(
            "its header has no usable orientation: {why}, so left cannot be told from right; save it with its affine, \
             as in `nibabel.Nifti1Image(array, affine)`"
        ))
    })
}

/// The nearest axes at right angles, by Newton's iteration for the polar decomposition.
fn without_shear(mut axes: Columns) -> Columns {
    for _ in 0..40 {
        let normals: Columns = from_fn(|k| cross(axes[(k + 1) % 3], axes[(k + 2) % 3]));
        let volume = dot(axes[0], normals[0]);
        axes = from_fn(|k| from_fn(|i| (axes[k][i] + normals[k][i] / volume) / 2.0));
    }
    axes
}

/// For `[x, y, z]`. As in nibabel, the file's axes choose in turn, the least oblique first.
pub fn nearest_axes(affine: &Affine) -> [FileAxis; 3] {
    let directions = without_shear(directions(affine));
    let straightness = directions.map(|direction| direction.into_iter().map(f64::abs).fold(0.0, f64::max));
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| straightness[b].total_cmp(&straightness[a]));
    let mut free = vec![0, 1, 2];
    let mut axes = [FileAxis { number: 0, is_flipped: false }; 3];
    for number in order {
        let direction = directions[number];
        free.sort_by(|&a, &b| direction[b].abs().total_cmp(&direction[a].abs()).then(a.cmp(&b)));
        let nearest = free.remove(0);
        axes[nearest] = FileAxis { number, is_flipped: direction[nearest] < 0.0 };
    }
    axes
}

/// The affine of the array whose `[x, y, z]` are these axes of a file with these sides.
pub fn turned(affine: &Affine, axes: [FileAxis; 3], sides: [usize; 3]) -> Affine {
    affine.map(|row| {
        let [x, y, z] = axes.map(|axis| if axis.is_flipped { -row[axis.number] } else { row[axis.number] });
        let flipped = axes.iter().filter(|axis| axis.is_flipped);
        let shift: f64 = flipped.map(|axis| row[axis.number] * (sides[axis.number] - 1) as f64).sum();
        [x, y, z, row[3] + shift]
    })
}
