//! Where a picture lies on a map.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Georeference {
    /// `[height, width]` of the pixels that `transform` counts in.
    pub size: [usize; 2],
    /// From `(x, y, 1)` to the map, row by row. `(0, 0)` is the outer corner of the first pixel.
    pub transform: [[f64; 3]; 2],
    /// The code of the map's coordinate system, if it has one.
    pub epsg: Option<u16>,
}

impl Georeference {
    /// For the same ground in finer or coarser pixels.
    pub fn at_size(self, size: [usize; 2]) -> Georeference {
        let [down, across] = [0, 1].map(|axis| self.size[axis] as f64 / size[axis] as f64);
        Georeference { size, transform: self.transform.map(|[x, y, shift]| [x * across, y * down, shift]), ..self }
    }

    /// Where `[x, y]` lies on the map.
    pub fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.transform.map(|row| row[0] * x + row[1] * y + row[2])
    }

    /// The `[x, y]` that lies at a place of the map.
    pub fn pixel(&self, place: [f64; 2]) -> [f64; 2] {
        let [[a, b, east], [c, d, north]] = self.transform;
        let [x, y] = [place[0] - east, place[1] - north];
        [d * x - b * y, a * y - c * x].map(|scaled| scaled / (a * d - b * c))
    }

    /// The places of its first and its last corner.
    pub fn corners(&self) -> [[f64; 2]; 2] {
        [[0.0; 2], [self.size[1] as f64, self.size[0] as f64]].map(|corner| self.place(corner))
    }
}
