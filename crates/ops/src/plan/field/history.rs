//! The record of how a field was moved.

use super::geometry::Geometry;
use crate::plan::image::matrix::Matrix;

/// A geometry, with the size that it was applied to.
pub type Move = ([usize; 2], Geometry);

#[derive(Clone, Default)]
pub enum History {
    /// Nobody asked, or the field comes from no input.
    #[default]
    Unrecorded,
    Moves(Vec<Move>),
    /// After this step there is no single way back.
    Ended(String),
}

impl History {
    pub fn add(&mut self, canvas: [usize; 2], geometry: &Geometry) {
        if let History::Moves(moves) = self {
            moves.push((canvas, geometry.clone()));
        }
    }

    pub fn end(&mut self, step: &str) {
        if let History::Moves(_) = self {
            *self = History::Ended(step.to_string());
        }
    }
}

/// Some moves, undone.
pub struct Inverse<'a> {
    moves: &'a [Move],
    /// The one before the first move.
    pub canvas: [usize; 2],
    pub is_mirror: bool,
    pub is_bent: bool,
}

impl Inverse<'_> {
    pub fn of(moves: &[Move]) -> Option<Inverse<'_>> {
        let is_mirror = moves.iter().filter(|(_, geometry)| geometry.is_mirror()).count() % 2 == 1;
        let is_bent = moves.iter().any(|(_, geometry)| geometry.is_bent());
        Some(Inverse { moves, canvas: moves.first()?.0, is_mirror, is_bent })
    }

    /// If lines stay straight. It is the inverse of the moves' [`Geometry::facing_matrix`].
    pub fn matrix(&self) -> Option<Matrix> {
        let mut matrices = self.moves.iter().map(|(canvas, geometry)| geometry.facing_matrix(*canvas));
        matrices.try_fold(Matrix::shift([0.0; 2]), |all, next| Some(all.then(next?))).map(Matrix::inverse)
    }

    /// All the moves' [`Geometry::turn`], one after the other.
    pub fn turn_made(&self) -> Matrix {
        let turns = self.moves.iter().filter_map(|(canvas, geometry)| geometry.turn(*canvas));
        turns.map(Matrix::linear).fold(Matrix::shift([0.0; 2]), Matrix::then)
    }

    pub fn point(&self, at: [f64; 2]) -> [f64; 2] {
        self.moves.iter().rev().fold(at, |at, (canvas, geometry)| geometry.source(*canvas, at))
    }
}

/// From the last canvas to the first, for a field with `scale` pixels for each of theirs.
pub fn matrix_back(moves: &[Move], scale: usize) -> Option<Matrix> {
    let finer = Matrix::linear([[scale as f64, 0.0], [0.0, scale as f64]]);
    let back = moves
        .iter()
        .rev()
        .try_fold(finer.inverse(), |back, (canvas, geometry)| Some(back.then(geometry.matrix(*canvas)?.inverse())))?;
    let Matrix(rows) = back.then(finer);
    let unit = if rows[2][2] == 0.0 { 1.0 } else { rows[2][2] };
    // Adding 0 turns -0 into 0.
    Some(Matrix(rows.map(|row| row.map(|entry| entry / unit + 0.0))))
}
