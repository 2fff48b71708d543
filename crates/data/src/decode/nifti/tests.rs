use super::*;
use crate::array::{DType, DataErrorKind, Fault, Tensor};
use crate::decode::encoded::Located;
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const SIDES: [usize; 3] = [5, 18, 3];
const LPS: [[f32; 4]; 3] = [[-2.0, 0.0, 0.0, 7.0], [0.0, -3.0, 0.0, 8.0], [0.0, 0.0, 4.0, 9.0]];

fn put<T: bytemuck::Pod>(file: &mut [u8], at: usize, value: T) {
    file[at..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
}

/// NIfTI-1 of float32, whose voxels count from 0.
fn counting(sides: [usize; 3], volumes: usize, sform: [[f32; 4]; 3]) -> Vec<u8> {
    let mut file = vec![0; 352];
    put(&mut file, 0, 348i32);
    put(&mut file, 40, [4, sides[0], sides[1], sides[2], volumes].map(|length| length as i16));
    put(&mut file, 70, 16i16);
    put(&mut file, 108, 352f32);
    put(&mut file, 254, 1i16);
    put(&mut file, 280, sform);
    put(&mut file, 344, *b"n+1\0");
    file.extend((0..sides.iter().product::<usize>() * volumes).flat_map(|i| (i as f32).to_ne_bytes()));
    file
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn open(file: &[u8]) -> Result<Nifti<'_>, Fault> {
    Nifti::open(Located::InMemory(file.into()))
}

fn whole(file: &[u8], dtype: DType) -> Result<Tensor, Fault> {
    let volume = open(file)?;
    volume.read(volume.shape.map(|side| 0..side), dtype)
}

fn place(affine: &Affine, index: [usize; 3]) -> [f64; 4] {
    affine.map(|row| row[3] + (0..3).map(|axis| row[axis] * index[axis] as f64).sum::<f64>())
}

#[test]
fn each_voxel_of_a_part_keeps_its_place_in_the_world() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for flips in 0..8 {
            let mut sform = [[0.0, 0.0, 0.0, 7.0]; 3];
            for axis in 0..3 {
                sform[order[axis]][axis] = (axis + 2) as f32 * if flips >> axis & 1 == 1 { -1.0 } else { 1.0 };
            }
            let file = counting(SIDES, 2, sform);
            let volume = open(&file).unwrap();
            assert_eq!(volume.spacing, [2, 1, 0].map(|axis| volume.affine[axis][axis]));
            let part = volume.read(volume.shape.map(|side| 1..side), DType::I32).unwrap();
            for (at, &count) in part.array::<i32>().unwrap().indexed_iter() {
                let count = count as usize;
                let in_file = [count % 5, count / 5 % 18, count / 90 % 3];
                assert_eq!(
                    place(&volume.affine, [2, 1, 0].map(|axis| at[axis] + 1)),
                    place(&volume.file_affine, in_file)
                );
                assert_eq!(count / 270, at[3]);
            }
        }
    }
}

#[test]
fn narrow_and_wide_parts_of_long_rows_equal_those_of_the_whole() {
    let plain = counting([900, 80, 2], 1, LPS);
    let (first, second) = plain.split_at(1001);
    let in_members = [gzipped(first), gzipped(second), vec![0; 9]].concat();
    let all = whole(&plain, DType::F32).unwrap();
    for file in [&plain, &gzipped(&plain), &in_members] {
        for columns in [3..9, 10..890, 0..900] {
            let part = open(file).unwrap().read([0..1, 0..79, columns.clone()], DType::F32).unwrap();
            let wanted = all.array::<f32>().unwrap().slice_move(ndarray::s![0..1, 0..79, columns, ..]);
            assert_eq!(part.array::<f32>().unwrap(), wanted.into_dyn());
        }
    }
}

#[test]
fn a_gzip_is_inflated_no_further_than_needed_and_its_sum_is_checked() {
    let mut file = gzipped(&counting(SIDES, 1, LPS));
    let in_last_slice = file.len() - 20;
    file[in_last_slice] ^= 1;
    assert!(open(&file).unwrap().read([0..2, 0..18, 0..5], DType::F32).is_ok());
    assert!(whole(&file, DType::F32).unwrap_err().message.contains("compressed data is damaged"));
}

#[test]
fn a_file_that_is_cut_anywhere_does_not_open() {
    let plain = counting([2, 2, 2], 1, LPS);
    for file in [gzipped(&plain), plain] {
        for len in 0..file.len() {
            let fault = open(&file[..len]).err().unwrap();
            assert!(fault.message.contains("truncated"), "{len}: {fault}");
        }
    }
}

#[test]
fn bad_headers_are_told_apart() {
    let refusal = |at: usize, bytes: &[u8]| {
        let mut file = counting(SIDES, 1, LPS);
        file[at..][..bytes.len()].copy_from_slice(bytes);
        open(&file).err().unwrap()
    };
    assert!(refusal(254, &[0, 0]).message.contains("are both 0"));
    assert!(refusal(280, &[0; 4]).message.contains("flat or not finite"));
    assert!(refusal(292, &f32::NAN.to_ne_bytes()).message.contains("flat or not finite"));
    assert!(refusal(344, b"ni1").message.contains(".hdr and .img pair"));
    assert!(refusal(70, &32i16.to_ne_bytes()).message.contains("complex"));
    assert!(refusal(42, &(-5i16).to_ne_bytes()).message.contains("the length -5"));
    assert_eq!(refusal(48, &5000i16.to_ne_bytes()).kind, DataErrorKind::Limit);
}

#[test]
fn no_byte_of_a_header_causes_a_panic() {
    let original = counting([2, 3, 2], 2, LPS);
    let mut refused = 0;
    for (at, byte) in (0..352).flat_map(|at| [0, 1, 0x7F, 0x80, 0xFF].map(|byte| (at, byte))) {
        let mut file = original.clone();
        put(&mut file, 252, 1i16);
        file[at] = byte;
        refused += usize::from(whole(&file, DType::I16).is_err());
    }
    assert!((1..300).contains(&refused), "{refused}");
}

#[test]
fn integers_are_exact_or_an_error() {
    let scaled = |scaling: [f32; 2], dtype| {
        let mut file = counting([3, 1, 1], 1, LPS);
        put(&mut file, 112, scaling);
        whole(&file, dtype).map(|tensor| tensor.values().collect::<Vec<_>>()).map_err(|fault| fault.message)
    };
    for dtype in [DType::U8, DType::U16, DType::I32, DType::U32, DType::I64] {
        assert_eq!(scaled([2.0, 1.0], dtype).unwrap(), [5.0, 3.0, 1.0]);
        assert_eq!(scaled([0.0, 9.0], dtype).unwrap(), [2.0, 1.0, 0.0]);
        assert!(scaled([0.5, 0.0], dtype).unwrap_err().contains("whole numbers"));
        assert!(scaled([1e19, 0.0], dtype).unwrap_err().contains("a `dtype` that holds it"));
    }
    assert_eq!(scaled([0.5, -1.0], DType::F32).unwrap(), [0.0, -0.5, -1.0]);
    assert!(scaled([3e38, 0.0], DType::F32).unwrap_err().contains("does not fit float32"));
}
