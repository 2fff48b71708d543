//! An opened file: what its header tells, and any box of its voxels.

use super::content::{Content, GZIP};
use super::header::{Header, version_of};
use super::orientation::{self, Affine, FileAxis};
use super::part::Part;
use super::values;
use crate::array::{DType, Fault, Tensor};
use crate::decode::encoded::Located;
use crate::graph::limits;
use std::ops::Range;

/// Whether a file that starts so may be one. Only opening it tells what a gzip holds.
pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(GZIP) || version_of(start).is_some()
}

/// A volume whose header has been read. It holds no open file.
pub struct Nifti<'a> {
    /// `[D, H, W]`
    pub shape: [usize; 3],
    /// Its volumes along a fourth and further axes, times the colours of a voxel.
    pub channels: usize,
    /// Between voxels along `[z, y, x]`, in millimetres.
    pub spacing: [f64; 3],
    /// From the array's `(x, y, z, 1)`.
    pub affine: Affine,
    /// From the file's own `(i, j, k, 1)`.
    pub file_affine: Affine,
    /// What `[z, y, x]` are in the file.
    pub file_axes: [FileAxis; 3],
    header: Header,
    file: Located<'a>,
}

fn read_header(content: &mut Content) -> Result<Header, Fault> {
    let mut bytes = vec![0; 4];
    content.read(0, &mut bytes)?;
    let (version, is_swapped) = version_of(&bytes).ok_or_else(|| {
        Fault::unsupported("it has no NIfTI header; if it is the .img of a pair, join that and its .hdr into one .nii")
    })?;
    bytes.resize(version.len, 0);
    content.read(4, &mut bytes[4..])?;
    Header::parse(&bytes, version, is_swapped)
}

impl<'a> Nifti<'a> {
    /// For a file in a store, pass `Located::at(store, path, recognises)`.
    pub fn open(file: Located<'a>) -> Result<Nifti<'a>, Fault> {
        let header = {
            let reader = file.open()?;
            let mut content = Content::of(&reader, file.at_hand().starts_with(GZIP))?;
            let header = read_header(&mut content)?;
            content.check_len(header.voxels.end)?;
            header
        };
        let file_affine = orientation::file_affine(&header)?;
        let [x, y, z] = orientation::nearest_axes(&file_affine);
        let file_axes = [z, y, x];
        let file_spacing = orientation::spacing(&file_affine);
        Ok(Nifti {
            shape: file_axes.map(|axis| header.sides[axis.number]),
            channels: header.volumes * header.colours,
            spacing: file_axes.map(|axis| file_spacing[axis.number]),
            affine: orientation::turned(&file_affine, [x, y, z], header.sides),
            file_affine,
            file_axes,
            header,
            file,
        })
    }

    pub fn stored_dtype(&self) -> DType {
        self.header.dtype
    }

    /// Whether a slope and an intercept change the stored values.
    pub fn is_scaled(&self) -> bool {
        self.header.scaling.is_some()
    }

    /// Then any part costs as much as all that lies before its end.
    pub fn is_compressed(&self) -> bool {
        self.file.at_hand().starts_with(GZIP)
    }

    /// The scaled values within `[z, y, x]`, as `[d, h, w, C]`. An integer dtype gets them exactly, or it is an error.
    pub fn read(&self, ranges: [Range<usize>; 3], dtype: DType) -> Result<Tensor, Fault> {
        let is_inside =
            ranges.iter().zip(self.shape).all(|(range, side)| range.start <= range.end && range.end <= side);
        if !is_inside {
            return Err(Fault::usage(format!("the part {ranges:?} does not lie within {:?}", self.shape)));
        }
        let [depth, height, width] = ranges.each_ref().map(Range::len);
        let shape = vec![depth, height, width, self.channels];
        let widest = dtype.size().max(self.header.dtype.size());
        if limits::IMAGE.admit(&[depth, height, width, self.channels, widest])? == 0 {
            return Ok(Tensor::zeros(dtype, shape));
        }
        let part = self.part(ranges);
        let reader = self.file.open()?;
        let stored = part.read(&mut Content::of(&reader, self.is_compressed())?)?;
        let values = values::converted(stored, self.header.dtype, self.header.scaling, dtype)?;
        let buffer = part.arrange(values, dtype.size(), self.file_axes.map(|axis| axis.number));
        Ok(Tensor { dtype, shape, buffer })
    }

    fn part(&self, ranges: [Range<usize>; 3]) -> Part<'_> {
        let mut part = Part { header: &self.header, ranges: Default::default(), flips: [false; 3] };
        for (range, FileAxis { number, is_flipped }) in ranges.into_iter().zip(self.file_axes) {
            let side = self.header.sides[number];
            part.ranges[number] = if is_flipped { side - range.end..side - range.start } else { range };
            part.flips[number] = is_flipped;
        }
        part
    }
}
