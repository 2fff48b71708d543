//! Projective maps of the plane.

/// A 3×3 matrix on `(x, y, 1)`, row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix(pub [[f64; 3]; 3]);

impl Matrix {
    pub fn linear([[a, b], [c, d]]: [[f64; 2]; 2]) -> Matrix {
        Matrix([[a, b, 0.0], [c, d, 0.0], [0.0, 0.0, 1.0]])
    }

    pub fn shift([x, y]: [f64; 2]) -> Matrix {
        Matrix([[1.0, 0.0, x], [0.0, 1.0, y], [0.0, 0.0, 1.0]])
    }

    /// torchvision's: a clockwise turn of a shear along y, then x. Angles are in degrees.
    pub fn turn_and_shear(angle: f64, shear: [f64; 2], scale: f64) -> Matrix {
        let turn = angle.to_radians();
        let slant = libm::tan(shear[0].to_radians());
        let tilt = shear[1].to_radians();
        // Quarter turns must be exact, or they would blur.
        let exact = |value: f64| if value.abs() < 1e-15 { 0.0 } else { value };
        let [a, c] = [libm::cos(turn - tilt), libm::sin(turn - tilt)].map(|value| exact(value) / libm::cos(tilt));
        let b = -a * slant - exact(libm::sin(turn));
        let d = -c * slant + exact(libm::cos(turn));
        Matrix::linear([[a * scale, b * scale], [c * scale, d * scale]])
    }

    /// Takes the centre of one `[height, width]` to the centre of the other.
    pub fn between_centres(self, from: [usize; 2], to: [usize; 2]) -> Matrix {
        let centre = |[height, width]: [usize; 2], sign: f64| {
            Matrix::shift([width, height].map(|side| sign * side as f64 / 2.0))
        };
        centre(from, -1.0).then(self).then(centre(to, 1.0))
    }

    /// As `between_centres`, but about the point `[x, y]` of `from`, if there is one.
    pub fn about(self, point: Option<[f64; 2]>, from: [usize; 2], to: [usize; 2]) -> Matrix {
        let Some([x, y]) = point else { return self.between_centres(from, to) };
        let grown = |axis: usize| (to[axis] as f64 - from[axis] as f64) / 2.0;
        Matrix::shift([-x, -y]).then(self).then(Matrix::shift([x + grown(1), y + grown(0)]))
    }

    /// Takes the corners of `[height, width]` to these, clockwise from the upper left.
    pub fn onto_corners([height, width]: [usize; 2], [p0, p1, p2, p3]: [[f64; 2]; 4]) -> Matrix {
        let cross = |a: [f64; 2], b: [f64; 2]| a[0] * b[1] - a[1] * b[0];
        let right = [0, 1].map(|i| p1[i] - p2[i]);
        let down = [0, 1].map(|i| p3[i] - p2[i]);
        let skew = [0, 1].map(|i| p0[i] - p1[i] + p2[i] - p3[i]);
        let g = cross(skew, down) / cross(right, down);
        let h = cross(right, skew) / cross(right, down);
        let row = |i: usize| [p1[i] * (1.0 + g) - p0[i], p3[i] * (1.0 + h) - p0[i], p0[i]];
        let to_unit_square = Matrix::linear([[1.0 / width as f64, 0.0], [0.0, 1.0 / height as f64]]);
        to_unit_square.then(Matrix([row(0), row(1), [g, h, 1.0]]))
    }

    /// `None` unless it is affine.
    pub fn linear_part(self) -> Option<[[f64; 2]; 2]> {
        let [[a, b, _], [c, d, _], [g, h, w]] = self.0;
        ([g, h] == [0.0; 2]).then_some([[a / w, b / w], [c / w, d / w]])
    }

    pub fn then(self, next: Matrix) -> Matrix {
        Matrix(next.0.map(|row| [0, 1, 2].map(|column| (0..3).map(|k| row[k] * self.0[k][column]).sum())))
    }

    pub fn inverse(self) -> Matrix {
        let m = self.0;
        let minor = |r: usize, c: usize| {
            m[(r + 1) % 3][(c + 1) % 3] * m[(r + 2) % 3][(c + 2) % 3]
                - m[(r + 1) % 3][(c + 2) % 3] * m[(r + 2) % 3][(c + 1) % 3]
        };
        let determinant: f64 = (0..3).map(|column| m[0][column] * minor(0, column)).sum();
        Matrix([0, 1, 2].map(|row| [0, 1, 2].map(|column| minor(column, row) / determinant)))
    }

    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [x, y, w] = self.0.map(|[a, b, c]| a * x + b * y + c);
        [x / w, y / w]
    }
}
