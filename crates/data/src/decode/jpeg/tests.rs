//! The library is the oracle, and another crate writes the files.

use super::*;
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLINGS: [Option<SamplingFactor>; 6] = [
    None,
    Some(SamplingFactor::F_1_1),
    Some(SamplingFactor::F_2_1),
    Some(SamplingFactor::F_1_2),
    Some(SamplingFactor::F_2_2),
    Some(SamplingFactor::F_4_1),
];

struct Sample {
    file: Vec<u8>,
    shape: [usize; 3],
}

impl Sample {
    /// Patches of ramps, of noise and of pure black and white. No sampling means grey.
    fn new(
        size: [usize; 2],
        sampling: Option<SamplingFactor>,
        quality: u8,
        set: impl Fn(&mut Encoder<&mut Vec<u8>>),
    ) -> Sample {
        if sampling == Some(SamplingFactor::F_4_1) {
            // The encoder would write several scans. A 4:2:0 file has the same blocks in each MCU.
            let stand_in = [size[0].div_ceil(8) * 16, size[1].div_ceil(32) * 16];
            let Sample { mut file, .. } = Sample::new(stand_in, Some(SamplingFactor::F_2_2), quality, set);
            let frame = memchr::memmem::find(&file, &[0xFF, segments::BASELINE_FRAME]).unwrap();
            file[frame + 5..][..4].copy_from_slice(size.map(|side| (side as u16).to_be_bytes()).as_flattened());
            file[frame + 11] = 0x41;
            return Sample { file, shape: [size[0], size[1], 3] };
        }
        let (channels, colours) = if sampling.is_some() { (3, ColorType::Rgb) } else { (1, ColorType::Luma) };
        let mut random = ChaCha8Rng::seed_from_u64(quality.into());
        let level = |at: usize| {
            let y = at / channels / size[1];
            let x = at / channels % size[1];
            match (y / 11 + x / 13) % 4 {
                0 => random.random(),
                1 => 255 * u8::from(random.random::<bool>()),
                _ => (3 * x + y * (at % channels)) as u8,
            }
        };
        let pixels: Vec<u8> = (0..size[0] * size[1] * channels).map(level).collect();
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, quality);
        encoder.set_sampling_factor(sampling.unwrap_or(SamplingFactor::F_1_1));
        set(&mut encoder);
        encoder.encode(&pixels, size[1] as u16, size[0] as u16, colours).unwrap();
        Sample { file, shape: [size[0], size[1], channels] }
    }

    fn whole(&self) -> Region {
        Region::whole([self.shape[0], self.shape[1]])
    }

    fn any_rectangle(&self, random: &mut ChaCha8Rng) -> Region {
        let mut span = |len: usize| {
            let start = random.random_range(0..len);
            start..random.random_range(start + 1..=len)
        };
        Region::spanning([span(self.shape[0]), span(self.shape[1])]).unwrap()
    }

    fn crop(&self, pixels: &[u8], region: Region) -> Vec<u8> {
        let [_, width, channels] = self.shape;
        let left = region.corner[1];
        region
            .along(0)
            .flat_map(|y| &pixels[(y * width + left) * channels..][..region.size[1] * channels])
            .copied()
            .collect()
    }

    fn scan_start(&self) -> usize {
        self.file.len() - JpegFile::of(&self.file).unwrap().rest.len()
    }
}

fn fastest() -> Isa {
    Isa::available().pop().unwrap()
}

fn whole_by(decode: fn(&[u8], DecodeRequest) -> Result<Picture, Fault>, file: &[u8]) -> Option<Vec<u8>> {
    let picture = decode(file, DecodeRequest { isa: fastest(), pool: &Pool::default(), channels: 3 });
    picture.ok().map(|picture| picture.pixels.bytes().to_vec())
}

fn part(isa: Isa, file: &[u8], table: Option<&[u8]>, wanted: Region) -> Option<Vec<u8>> {
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 3 };
    let pixels = defer(file, request, table)?.decode_part(wanted, Orientation::default(), request).ok()?;
    Some(pixels.bytes().to_vec())
}

/// What the streams give, and what the reader in order gives, however long the file is.
fn by_both_readers(isa: Isa, file: &[u8], table: Option<&[u8]>, wanted: Region) -> [Option<Vec<u8>>; 2] {
    let request = DecodeRequest { isa, pool: &Pool::default(), channels: 3 };
    [Baseline::fill_in_streams, Baseline::fill_in_order].map(|fill| {
        let baseline = Baseline::open(JpegFile::of(file)?, request, table).ok()?;
        let mut out = UprightRows::new(wanted.size, baseline.shape()[2], Orientation::default(), request).unwrap();
        fill(&baseline, isa, wanted, &mut out)?;
        Some(out.finish().bytes().to_vec())
    })
}

fn table_of(file: &[u8], budget: usize) -> Option<Vec<u8>> {
    baseline(file, fastest())?.survey(fastest(), budget)
}

#[test]
fn rectangles_equal_the_librarys_whole_picture() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for sampling in SAMPLINGS {
        for (size, quality, restarts) in
            [([1, 5], 90, 0), ([32, 64], 100, 4), ([35, 147], 3, 0), ([58, 42], 75, 1), ([49, 71], 96, 0)]
        {
            let sample = Sample::new(size, sampling, quality, |encoder| encoder.set_restart_interval(restarts));
            let expected = whole_by(decode_by_library, &sample.file).unwrap();
            let table = table_of(&sample.file, random.random_range(30..150)).unwrap();
            assert!(entries::EntryPoints::parse(&table, JpegFile::of(&sample.file).unwrap().header.mcus()).is_some());
            for isa in Isa::available() {
                for n in 0..7 {
                    let wanted = if n == 0 { sample.whole() } else { sample.any_rectangle(&mut random) };
                    let found = part(isa, &sample.file, (n % 2 == 1).then_some(&table), wanted);
                    assert!(found == Some(sample.crop(&expected, wanted)), "{sampling:?} {size:?} {isa:?} {wanted:?}");
                }
            }
        }
    }
}

#[test]
fn streams_give_the_librarys_bytes() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let isas = Isa::available();
    for sampling in SAMPLINGS {
        // Several rounds; long and short restart intervals; few bits in a block; a single block.
        let kinds =
            [([330, 410], 100, 0), ([200, 310], 93, 150), ([40, 70], 80, 2), ([300, 290], 4, 0), ([1, 5], 90, 0)];
        for (size, quality, restarts) in kinds {
            let sample = Sample::new(size, sampling, quality, |encoder| encoder.set_restart_interval(restarts));
            let expected = whole_by(decode_by_library, &sample.file).unwrap();
            let table = table_of(&sample.file, 200).unwrap();
            for n in 0..4 {
                let wanted = if n == 0 { sample.whole() } else { sample.any_rectangle(&mut random) };
                let table = (n % 2 == 1).then_some(&table[..]);
                let [found, _] = by_both_readers(isas[n % isas.len()], &sample.file, table, wanted);
                assert!(found == Some(sample.crop(&expected, wanted)), "{sampling:?} {size:?} {wanted:?}");
            }
        }
    }
}

#[test]
fn streams_get_through_flat_parts() {
    let [height, width] = [2400, 800];
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let level = |at: usize| if at / 3 / width % 1100 < 24 { random.random() } else { 255 };
    let pixels: Vec<u8> = (0..height * width * 3).map(level).collect();
    let mut file = Vec::new();
    Encoder::new(&mut file, 95).encode(&pixels, width as u16, height as u16, ColorType::Rgb).unwrap();
    let [found, _] = by_both_readers(fastest(), &file, None, Region::whole([height, width]));
    assert!(found.is_some() && found == whole_by(decode_by_library, &file));
}

#[test]
fn streams_accept_only_what_the_reader_in_order_does() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let mut verdicts = [0; 2];
    for (n, sampling) in SAMPLINGS.into_iter().enumerate() {
        let restarts = 40 * (n as u16 % 2);
        let sample = Sample::new([90, 120], sampling, 97, |encoder| encoder.set_restart_interval(restarts));
        for _ in 0..40 {
            let mut file = sample.file.clone();
            let at = random.random_range(sample.scan_start()..file.len());
            file[at] = random.random();
            let [in_streams, in_order] = by_both_readers(fastest(), &file, None, sample.any_rectangle(&mut random));
            assert!(in_streams.is_none() || in_streams == in_order, "{sampling:?} {at}");
            verdicts[usize::from(in_streams.is_some())] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 10), "{verdicts:?}");
}

#[test]
fn rectangles_of_progressive_files_equal_the_librarys_whole_picture() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for &sampling in &SAMPLINGS[..5] {
        for (size, quality, restarts) in [([1, 5], 90, 0), ([32, 64], 100, 4), ([35, 147], 3, 0), ([49, 71], 96, 0)] {
            let sample = Sample::new(size, sampling, quality, |encoder| {
                encoder.set_progressive(true);
                encoder.set_restart_interval(restarts);
            });
            let expected = whole_by(decode_by_library, &sample.file).unwrap();
            for isa in Isa::available() {
                for wanted in [sample.whole(), sample.any_rectangle(&mut random), sample.any_rectangle(&mut random)] {
                    let found = part(isa, &sample.file, None, wanted);
                    assert!(found == Some(sample.crop(&expected, wanted)), "{sampling:?} {size:?} {isa:?} {wanted:?}");
                }
            }
        }
    }
}

#[test]
fn turned_rectangles_are_those_of_the_selection() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for sampling in [None, Some(SamplingFactor::F_2_2)] {
        let sample = Sample::new([150, 70], sampling, 90, |_| {});
        let whole = whole_by(decode_by_library, &sample.file).unwrap();
        let channels = sample.shape[2];
        for (isa, number) in Isa::available().into_iter().flat_map(|isa| (1..=8).map(move |number| (isa, number))) {
            let request = DecodeRequest { isa, pool: &Pool::default(), channels };
            let turn = Orientation::of_exif(number);
            for wanted in [sample.whole(), Region { corner: [3, 9], size: [128, 6] }, sample.any_rectangle(&mut random)]
            {
                let stored = sample.crop(&whole, wanted);
                let selection = turn.selection(wanted.size);
                let [height, width] = selection.size();
                let pixel = |n: usize| {
                    let [y, x] = selection.source_of(n / width, n % width);
                    &stored[(y * wanted.size[1] + x) * channels..][..channels]
                };
                let expected: Vec<u8> = (0..height * width).flat_map(pixel).copied().collect();
                let found = defer(&sample.file, request, None).unwrap().decode_part(wanted, turn, request).unwrap();
                assert!(found.shape == [height, width, channels] && found.bytes() == expected, "{isa:?} {number}");
            }
        }
    }
}

#[test]
fn files_of_other_kinds_are_left_to_the_library() {
    let narrow = Sample::new([20, 4], Some(SamplingFactor::F_2_2), 80, |_| {});
    let progressive = Sample::new([20, 4], Some(SamplingFactor::F_2_2), 80, |encoder| encoder.set_progressive(true));
    for Sample { file, .. } in [narrow, progressive] {
        assert!(JpegFile::of(&file).is_none() && entry_points(&file).is_none());
        assert_eq!(whole_by(decode, &file).unwrap(), whole_by(decode_by_library, &file).unwrap());
    }
}

#[test]
fn a_truncated_file_is_refused_whatever_the_rectangle() {
    let sample = Sample::new([24, 16], Some(SamplingFactor::F_1_1), 50, |encoder| {
        encoder.set_restart_interval(2);
        encoder.add_app_segment(5, vec![0xFF, 0xD9]).unwrap();
    });
    let request = DecodeRequest { isa: fastest(), pool: &Pool::default(), channels: 3 };
    // Without only its end marker, it is whole.
    for len in 0..sample.file.len() - 2 {
        let cut = &sample.file[..len];
        assert!(defer(cut, request, None).is_none() && decode(cut, request).is_err(), "{len}");
    }
    assert!(defer(&[&sample.file, &b"trailing \xFF\xD8 bytes"[..]].concat(), request, None).is_some());
}

#[test]
fn a_file_is_bad_for_the_rows_in_and_below_its_damage() {
    // With a restart marker after each row of MCUs, the damage is in a known row: the fourth.
    for (sampling, first_bad) in [(SamplingFactor::F_1_1, 24), (SamplingFactor::F_1_2, 47)] {
        let sample = Sample::new([96, 40], Some(sampling), 90, |encoder| encoder.set_restart_interval(5));
        let expected = whole_by(decode_by_library, &sample.file).unwrap();
        let row_end = memchr::memmem::rfind(
            &sample.file[..memchr::memmem::find(&sample.file, &[0xFF, 0xD4]).unwrap()],
            &[0xFF, 0xD3],
        )
        .unwrap();
        for damage in [&[0xFF, 0, 0xFF, 0, 0xFF, 0, 0xFF, 0, 0xFF, 0][..], &[0xFF, 0x33], &[0xFF, 0xD9]] {
            let mut file = sample.file.clone();
            file[row_end - 30..][..damage.len()].copy_from_slice(damage);
            assert!(whole_by(decode, &file).is_none() && whole_by(decode_by_library, &file).is_none());
            for table in [None, Some(table_of(&file, 200).unwrap())] {
                for y in 0..96 {
                    let wanted = Region { corner: [y, 0], size: [1, 3] };
                    let sound = (y < first_bad).then(|| sample.crop(&expected, wanted));
                    assert_eq!(part(fastest(), &file, table.as_deref(), wanted), sound, "{sampling:?} {damage:?} {y}");
                }
            }
        }
    }
}

#[test]
fn changed_bytes_are_judged_alike_in_every_way_of_reading() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let isas = Isa::available();
    let mut loaded = 0;
    for (n, sampling) in SAMPLINGS.into_iter().enumerate() {
        let sample =
            Sample::new([33, 35], sampling, [20, 95][n % 2], |encoder| encoder.set_restart_interval(n as u16 % 3));
        for round in 0..60 {
            let mut file = sample.file.clone();
            let isa = isas[round % isas.len()];
            let at = random.random_range(if round % 4 == 0 { 0 } else { sample.scan_start() }..file.len());
            file[at] = random.random();
            if JpegFile::of(&file).is_none_or(|parts| parts.header.shape() != sample.shape) {
                continue;
            }
            let wanted = sample.any_rectangle(&mut random);
            let table = table_of(&file, 80);
            let found = part(isa, &file, None, wanted);
            assert!(found == part(fastest(), &file, table.as_deref(), wanted), "{sampling:?} {at}");
            if let Some(expected) = whole_by(decode_by_library, &file) {
                assert!(found == Some(sample.crop(&expected, wanted)), "{sampling:?} {at}");
                loaded += 1;
            }
        }
    }
    assert!((50..400).contains(&loaded), "{loaded}");
}

#[test]
fn coefficients_beyond_16_bits_give_the_librarys_bytes() {
    let mut sample = Sample::new([24, 40], None, 100, |_| {});
    let table = memchr::memmem::find(&sample.file, &[0xFF, segments::QUANTISATION_TABLES]).unwrap();
    sample.file[table + 5..][..64].fill(255);
    for isa in Isa::available() {
        assert_eq!(
            part(isa, &sample.file, None, sample.whole()).unwrap(),
            whole_by(decode_by_library, &sample.file).unwrap()
        );
    }
}

#[test]
fn padding_between_segments_changes_nothing() {
    for is_progressive in [false, true] {
        let Sample { file, .. } =
            Sample::new([17, 18], Some(SamplingFactor::F_2_2), 70, |encoder| encoder.set_progressive(is_progressive));
        let expected = whole_by(decode_by_library, &file).unwrap();
        let markers = (2..file.len() - 1).filter(|&at| file[at] == 0xFF && (0xC0..=0xE0).contains(&file[at + 1]));
        for at in markers {
            for padding in [&[0; 4][..], &[0xFF; 5], &[0; 300], b"\0\0junk\xFF"] {
                let padded = [&file[..at], padding, &file[at..]].concat();
                assert!(whole_by(decode, &padded).as_ref() == Some(&expected), "{is_progressive} {at} {padding:?}");
                let is_after_data = file[at + 1] == segments::END_OF_IMAGE;
                assert!(is_after_data || whole_by(decode, &padded[..padded.len() - 9]).is_none());
            }
        }
    }
}

#[test]
fn a_table_keeps_to_its_budget_and_nonsense_in_it_does_no_harm() {
    let sample = Sample::new([96, 120], Some(SamplingFactor::F_1_1), 98, |encoder| encoder.set_restart_interval(50));
    let table = entry_points(&sample.file).unwrap();
    let budget = sample.file.len() * 9 / 1000 - 24;
    assert!((budget * 3 / 4..=budget).contains(&table.len()), "{} of {budget}", table.len());
    assert!(entry_points(&Sample::new([8, 8], None, 50, |_| {}).file).is_none());
    let wanted = Region { corner: [70, 90], size: [3, 3] };
    let expected = part(fastest(), &sample.file, None, wanted).unwrap();
    for at in 0..table.len() {
        let mut wrong = table.clone();
        wrong[at] ^= 0xA7;
        assert!(part(fastest(), &sample.file, Some(&wrong), wanted).is_none_or(|found| found.len() == expected.len()));
    }
    for len in [0, 9, table.len() - 1] {
        assert_eq!(part(fastest(), &sample.file, Some(&table[..len]), wanted).unwrap(), expected);
    }
}

#[test]
fn a_progressive_file_that_is_cut_is_refused_or_whole() {
    let Sample { file, .. } =
        Sample::new([17, 18], Some(SamplingFactor::F_2_2), 70, |encoder| encoder.set_progressive(true));
    let expected = whole_by(decode_by_library, &file).unwrap();
    let is_misread = |&len: &usize| whole_by(decode, &file[..len]).is_some_and(|found| found != expected);
    assert_eq!((0..file.len()).filter(is_misread).collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn an_unusual_file_that_is_cut_is_refused_or_whole() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let inks: Vec<u8> = (0..20 * 19 * 4).map(|_| random.random()).collect();
    for (is_progressive, restarts) in [(false, 0), (false, 2), (true, 0), (true, 2)] {
        let set = |encoder: &mut Encoder<&mut Vec<u8>>| {
            encoder.set_progressive(is_progressive);
            encoder.set_restart_interval(restarts);
        };
        let mut print = Vec::new();
        let mut encoder = Encoder::new(&mut print, 50);
        set(&mut encoder);
        encoder.encode(&inks, 19, 20, ColorType::Cmyk).unwrap();
        let narrow = Sample::new([70, 4], Some(SamplingFactor::F_2_2), 70, set).file;
        // With tables of its own, the encoder writes a scan for each component.
        let in_scans = Sample::new([17, 18], Some(SamplingFactor::F_1_1), 70, |encoder| {
            encoder.set_progressive(is_progressive);
            encoder.set_optimized_huffman_tables(true);
        });
        for (n, file) in [print, narrow, in_scans.file].iter().enumerate() {
            let expected = whole_by(decode_by_library, file);
            let case = format!("file {n}, {is_progressive}, {restarts}");
            assert!(expected.is_some() && whole_by(decode, file) == expected, "{case}");
            assert!(whole_by(decode, &file[..file.len() - 2]) == expected, "{case}, without its end marker");
            // Ones that follow the very last bytes can pass for their values.
            for len in 0..file.len() - 4 {
                for end in [&[][..], &[0xFF, segments::END_OF_IMAGE]] {
                    let found = whole_by(decode, &[&file[..len], end].concat());
                    assert!(found.is_none() || found == expected, "{case}, cut at {len} of {}", file.len());
                }
            }
        }
    }
}

#[test]
fn zeros_do_not_stand_in_for_a_lost_end() {
    for (size, is_progressive) in [([40, 50], false), ([40, 50], true), ([90, 4], false)] {
        let Sample { file, .. } =
            Sample::new(size, Some(SamplingFactor::F_2_2), 90, |encoder| encoder.set_progressive(is_progressive));
        let with_zeros = |len: usize| whole_by(decode, &[&file[..len], &[0; 5000]].concat());
        let expected = whole_by(decode_by_library, &file);
        assert!(with_zeros(file.len()) == expected && with_zeros(file.len() - 2) == expected, "{size:?}");
        assert!(with_zeros(file.len() - 40).is_none(), "{size:?} {is_progressive}");
    }
}
