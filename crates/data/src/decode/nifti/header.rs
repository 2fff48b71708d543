//! The headers of NIfTI-1 and NIfTI-2, which hold the same things at other places and in other widths.

use crate::array::{DType, Fault};
use crate::graph::limits;

/// Both versions begin with their length, which also tells the byte order.
const VERSIONS: [Version; 2] = [
    Version {
        len: 348,
        magic: (344, b"n+1\0"),
        real: DType::F32,
        datatype: 70,
        dim: (40, DType::I16),
        pixdim: 76,
        vox_offset: (108, DType::F32),
        scl_slope: 112,
        xyzt_units: (123, DType::U8),
        qform_code: (252, DType::I16),
        quatern: 256,
    },
    Version {
        len: 540,
        magic: (4, b"n+2\0"),
        real: DType::F64,
        datatype: 12,
        dim: (16, DType::I64),
        pixdim: 104,
        vox_offset: (168, DType::I64),
        scl_slope: 176,
        xyzt_units: (500, DType::I32),
        qform_code: (344, DType::I32),
        quatern: 352,
    },
];

/// Where the standard's fields lie, under its names.
pub struct Version {
    pub len: usize,
    magic: (usize, &'static [u8]),
    /// The type of the fields that are real numbers.
    real: DType,
    datatype: usize,
    dim: (usize, DType),
    pixdim: usize,
    vox_offset: (usize, DType),
    /// `scl_inter` follows it.
    scl_slope: usize,
    xyzt_units: (usize, DType),
    /// `sform_code` follows it.
    qform_code: (usize, DType),
    /// The qform's offset follows it, and then the sform's rows.
    quatern: usize,
}

/// For a file that starts so: its version, and whether its byte order is not this machine's.
pub fn version_of(start: &[u8]) -> Option<(&'static Version, bool)> {
    let len = u32::from_ne_bytes(*start.first_chunk()?);
    let fits = |version: &&Version| [len, len.swap_bytes()].contains(&(version.len as u32));
    VERSIONS.iter().find(fits).map(|version| (version, len as usize != version.len))
}

/// A rigid turn, with the voxels' sides.
pub struct Qform {
    /// `[b, c, d]`
    pub quaternion: [f64; 3],
    pub offset: [f64; 3],
    /// The first is -1 if the last axis is mirrored.
    pub pixdim: [f64; 4],
}

pub struct Header {
    pub is_swapped: bool,
    /// Of the axes `[i, j, k]`. The first varies fastest.
    pub sides: [usize; 3],
    /// How many volumes follow each other.
    pub volumes: usize,
    /// The values that lie side by side in a voxel: 3 for RGB.
    pub colours: usize,
    pub dtype: DType,
    /// `[slope, intercept]`, unless they change nothing.
    pub scaling: Option<[f64; 2]>,
    /// Where the voxels lie in the uncompressed file.
    pub voxels: std::ops::Range<u64>,
    /// In one unit of the two forms.
    pub millimetres: f64,
    pub sform: Option<[[f64; 4]; 3]>,
    pub qform: Option<Qform>,
}

fn damaged(what: impl std::fmt::Display) -> Fault {
    Fault::damaged(format!("its NIfTI header is damaged: {what}; save or copy it again"))
}

struct Fields<'a> {
    bytes: &'a [u8],
    is_swapped: bool,
}

impl Fields<'_> {
    fn numbers<const N: usize>(&self, (at, dtype): (usize, DType)) -> [f64; N] {
        std::array::from_fn(|i| {
            let mut number = self.bytes[at + i * dtype.size()..][..dtype.size()].to_vec();
            if self.is_swapped {
                number.reverse();
            }
            dtype.read(&number, 0)
        })
    }
}

/// The dtype, and how many values a voxel has.
fn voxel_type(code: i16) -> Result<(DType, usize), Fault> {
    let unsupported = |what, fix| Err(Fault::unsupported(format!("its voxels are {what}, which are not read; {fix}")));
    let dtype = match code {
        2 => DType::U8,
        4 => DType::I16,
        8 => DType::I32,
        16 => DType::F32,
        64 => DType::F64,
        256 => DType::I8,
        512 => DType::U16,
        768 => DType::U32,
        1024 => DType::I64,
        1280 => DType::U64,
        128 => return Ok((DType::U8, 3)),
        2304 => return Ok((DType::U8, 4)),
        1 => return unsupported("single bits", "save it as uint8"),
        1536 => return unsupported("floats of 128 bits", "save it as float32"),
        32 | 1792 | 2048 => return unsupported("complex numbers", "save their magnitude, or their parts as channels"),
        _ => return Err(damaged(format_args!("there is no datatype {code}"))),
    };
    Ok((dtype, 1))
}

/// The sides, and the count of volumes along all further axes.
fn extent([rank, lengths @ ..]: [f64; 8], colours: usize) -> Result<([usize; 3], usize), Fault> {
    if !(1.0..=7.0).contains(&rank) {
        return Err(damaged(format_args!("it claims {rank} axes")));
    }
    let lengths = &lengths[..rank as usize];
    if let Some(length) = lengths.iter().find(|&&length| length < 1.0) {
        return Err(damaged(format_args!("an axis has the length {length}")));
    }
    let sides = [0, 1, 2].map(|axis| lengths.get(axis).map_or(1, |&length| length as usize));
    if let Some(side) = sides.iter().find(|&&side| side > limits::SIDE) {
        let limit = limits::SIDE;
        return Err(Fault::limit(format!("it has a side of {side}, and the limit is {limit}; save it in parts")));
    }
    let volumes: f64 = lengths.iter().skip(3).product();
    let channels = volumes * colours as f64;
    if channels > limits::CHANNELS as f64 {
        let limit = limits::CHANNELS;
        return Err(Fault::limit(format!("it has {channels} channels, and the limit is {limit}; save it in parts")));
    }
    Ok((sides, volumes as usize))
}

/// A slope of 0, or one that is no number, means that there is none.
fn scaling([slope, intercept]: [f64; 2]) -> Result<Option<[f64; 2]>, Fault> {
    if slope == 0.0 || !slope.is_finite() || [slope, intercept] == [1.0, 0.0] {
        return Ok(None);
    }
    if !intercept.is_finite() {
        return Err(damaged(format_args!("it has a slope, and the intercept {intercept}")));
    }
    Ok(Some([slope, intercept]))
}

impl Header {
    /// `bytes` have the version's length.
    pub fn parse(bytes: &[u8], version: &Version, is_swapped: bool) -> Result<Header, Fault> {
        let (at, magic) = version.magic;
        if !bytes[at..].starts_with(magic) {
            return Err(Fault::unsupported(
                "it is the header of a .hdr and .img pair, which is not read; join them into one .nii, as with \
                 `nibabel.save(nibabel.load(\"a.hdr\"), \"a.nii\")`",
            ));
        }
        let fields = Fields { bytes, is_swapped };
        let [datatype] = fields.numbers((version.datatype, DType::I16));
        let (dtype, colours) = voxel_type(datatype as i16)?;
        let (sides, volumes) = extent(fields.numbers(version.dim), colours)?;

        // Some writers leave the offset at 0. Four bytes about extensions always follow the header.
        let [offset] = fields.numbers(version.vox_offset);
        let start = (offset as u64).max(version.len as u64 + 4);
        let mut factors = sides.into_iter().chain([volumes, colours, dtype.size()]);
        let len = factors.try_fold(1u64, |len, factor| len.checked_mul(factor as u64));
        let end = len.and_then(|len| start.checked_add(len)).ok_or_else(|| damaged("no file is that long"))?;

        let [units] = fields.numbers(version.xyzt_units);
        let millimetres = match units as i32 & 7 {
            1 => 1000.0,
            3 => 0.001,
            _ => 1.0,
        };
        let [qform_code, sform_code] = fields.numbers(version.qform_code);
        let [b, c, d, x, y, z, rows @ ..]: [f64; 18] = fields.numbers((version.quatern, version.real));
        let pixdim = fields.numbers((version.pixdim, version.real));
        Ok(Header {
            is_swapped,
            sides,
            volumes,
            colours,
            dtype,
            // Colours are never scaled.
            scaling: if colours == 1 { scaling(fields.numbers((version.scl_slope, version.real)))? } else { None },
            voxels: start..end,
            millimetres,
            sform: (sform_code > 0.0).then(|| bytemuck::cast(rows)),
            qform: (qform_code > 0.0).then_some(Qform { quaternion: [b, c, d], offset: [x, y, z], pixdim }),
        })
    }

    /// In bytes.
    pub fn voxel_size(&self) -> usize {
        self.colours * self.dtype.size()
    }
}
