//! Privacy loss distributions, in integers. Every step rounds towards more loss.
//!
//! A distribution of losses L has δ(ε) = E (1 − e^(ε − L))₊. That is convex and falling in e^−L, also with any
//! independent loss added. So δ can only grow, now or after composing, if a mass is raised, is moved to a greater
//! loss, or is split between two losses so that E e^−L doesn't rise. Only those steps are taken.

use num_bigint::BigInt;
use num_rational::BigRational;
use weft_circuits::noise::{Interval, power_of_half};

/// Binary places of a loss, and of a mass.
pub const LOSS_PLACES: usize = 40;
pub const MASS_PLACES: usize = 126;
/// Binary places of a mass's share.
const SHARE_PLACES: u32 = 62;
/// The grid has 2^this points in each doubling of a loss, and in a typical loss.
const GRID_BITS: u32 = 5;
/// A loss beyond this counts as infinite, and one below minus this is raised to that.
const MAX_LOSS: i64 = 1 << (LOSS_PLACES + 12);

#[derive(Clone, Copy)]
pub struct Atom {
    pub loss: i64,
    pub mass: u128,
}

#[derive(Clone)]
pub struct Losses {
    /// In the order of their losses.
    atoms: Vec<Atom>,
    infinite: u128,
    /// A tail of no more than this mass is not worth its atoms.
    negligible: u128,
}

impl Losses {
    /// The masses add up to about 1.
    pub fn new(atoms: &[Atom], infinite: u128, negligible: u128) -> Losses {
        let mut grid = Grid::new(typical_loss(atoms));
        atoms.iter().for_each(|&atom| grid.add(atom));
        grid.losses(infinite, negligible)
    }

    /// Of so many independent runs, at least one.
    pub fn repeated(&self, times: usize) -> Losses {
        (0..times.ilog2()).rev().fold(self.clone(), |so_far, bit| {
            let doubled = so_far.composed(&so_far);
            if times >> bit & 1 == 1 {
                doubled.composed(self)
            } else {
                doubled
            }
        })
    }

    fn composed(&self, other: &Losses) -> Losses {
        let mut grid = Grid::new(typical_loss(&self.atoms).max(typical_loss(&other.atoms)));
        for first in &self.atoms {
            for second in &other.atoms {
                grid.add(Atom {
                    loss: first.loss + second.loss,
                    mass: product(first.mass, second.mass),
                });
            }
        }
        grid.losses(self.infinite + other.infinite, self.negligible)
    }

    /// At least δ(ε).
    pub fn delta(&self, epsilon: &BigRational) -> BigRational {
        let one = BigInt::from(1) << MASS_PLACES;
        let mut delta = &one * self.infinite;
        for Atom { loss, mass } in &self.atoms {
            let excess = power_of_half(LOSS_PLACES) * BigInt::from(*loss) - epsilon;
            if excess > BigRational::default() {
                delta += (&one - Interval::exp_neg(&excess, MASS_PLACES).floor(MASS_PLACES)) * mass;
            }
        }
        power_of_half(2 * MASS_PLACES) * delta
    }

    /// About the ε that has this δ. It only guides a search.
    pub fn guess_epsilon(&self, delta: f64) -> f64 {
        let in_units = |value: f64, places: usize| libm::ldexp(value, -(places as i32));
        // Between two atoms, δ(ε) = mass − e^ε·weighted, over the atoms above.
        let mut mass = in_units(self.infinite as f64, MASS_PLACES);
        let mut weighted = 0.0;
        for atom in self.atoms.iter().rev() {
            let loss = in_units(atom.loss as f64, LOSS_PLACES);
            if mass - libm::exp(loss) * weighted > delta {
                break;
            }
            mass += in_units(atom.mass as f64, MASS_PLACES);
            weighted += in_units(atom.mass as f64, MASS_PLACES) * libm::exp(-loss);
        }
        libm::log((mass - delta) / weighted)
    }
}

/// E |L|, roughly.
fn typical_loss(atoms: &[Atom]) -> u64 {
    let half = MASS_PLACES / 2;
    let weighted = |atom: &Atom| (atom.mass >> half) * u128::from(atom.loss.unsigned_abs());
    (atoms.iter().map(weighted).sum::<u128>() >> half) as u64
}

/// Rounded up.
fn product(left: u128, right: u128) -> u128 {
    let half = MASS_PLACES / 2;
    let halves = |mass: u128| ((mass >> half) as u64, mass as u64 % (1 << half));
    let ((left_high, left_low), (right_high, right_low)) = (halves(left), halves(right));
    let wide = |a: u64, b: u64| u128::from(a) * u128::from(b);
    let middle = wide(left_high, right_low) + wide(left_low, right_high);
    wide(left_high, right_high) + (middle >> half) + 2
}

/// Losses that are spaced like floats: evenly near zero, and further out in proportion to their size.
struct Grid {
    /// The least spacing is 2 to this power.
    finest: u32,
    /// From the point at −`MAX_LOSS`.
    masses: Vec<u128>,
    infinite: u128,
}

impl Grid {
    fn new(typical_loss: u64) -> Grid {
        let mut grid = Grid {
            finest: typical_loss.max(1).ilog2().saturating_sub(GRID_BITS),
            masses: Vec::new(),
            infinite: 0,
        };
        grid.masses = vec![0; 2 * grid.point_within(MAX_LOSS as u64).0 + 1];
        grid
    }

    /// The number of the last point that is at most `size`, counted from zero, and the spacing after it as a power of 2.
    fn point_within(&self, size: u64) -> (usize, u32) {
        let steps = size >> self.finest;
        let coarser = steps.max(1).ilog2().saturating_sub(GRID_BITS);
        let number = (u64::from(coarser) << GRID_BITS) + (steps >> coarser);
        (number as usize, self.finest + coarser)
    }

    fn size_of_point(&self, number: usize) -> i64 {
        let coarser = (number >> GRID_BITS).saturating_sub(1);
        ((number - (coarser << GRID_BITS)) as i64) << coarser << self.finest
    }

    /// Splits it between the points on either side.
    fn add(&mut self, Atom { loss, mass }: Atom) {
        if loss >= MAX_LOSS {
            self.infinite += mass;
            return;
        }
        let loss = loss.max(-MAX_LOSS);
        let zero = self.masses.len() / 2;
        // The complement of a negative loss is in the mirror image of its cell.
        let (number, spacing) = self.point_within(loss.max(!loss) as u64);
        let below = if loss < 0 {
            zero - number - 1
        } else {
            zero + number
        };
        let share = share_above(loss.rem_euclid(1 << spacing) as u64, spacing);
        let above = product(mass, share << (MASS_PLACES as u32 - SHARE_PLACES)).min(mass);
        self.masses[below + 1] += above;
        self.masses[below] += mass - above;
    }

    /// The highest losses become infinite and the lowest are raised, as far as they are negligible.
    fn losses(self, infinite: u128, negligible: u128) -> Losses {
        let zero = self.masses.len() / 2;
        let atom = |(place, &mass): (usize, &u128)| Atom {
            loss: self.size_of_point(place.abs_diff(zero)) * if place < zero { -1 } else { 1 },
            mass,
        };
        let all = self.masses.iter().enumerate().map(atom);
        let mut atoms = Vec::from_iter(all.filter(|atom| atom.mass > 0));
        let highest = cut_tail(&mut atoms, negligible);
        atoms.reverse();
        let lowest = cut_tail(&mut atoms, negligible);
        atoms.reverse();
        if let Some(first) = atoms.first_mut() {
            first.mass += lowest;
        }
        Losses {
            atoms,
            infinite: (infinite + self.infinite + highest).min(1 << MASS_PLACES),
            negligible,
        }
    }
}

/// Returns the mass that it took off the end. It leaves one atom.
fn cut_tail(atoms: &mut Vec<Atom>, most: u128) -> u128 {
    let mut cut = 0;
    while let [_, .., last] = atoms[..]
        && cut + last.mass <= most
    {
        cut += last.mass;
        atoms.pop();
    }
    cut
}

/// At least the share of a mass that must go to the top of its cell, from `offset` into a cell of w = 2^`spacing`.
///
/// With t = offset/w, that is f(t) = (1 − e^−tw)/(1 − e^−w). Since |f″| ≤ w·(1 + w), f(t) ≤ t + t·(1 − t)·w·(1 + w)/2.
fn share_above(offset: u64, spacing: u32) -> u128 {
    let one = 1_u128 << SHARE_PLACES;
    let t = u128::from(offset) << (SHARE_PLACES - spacing);
    let parabola = (t * (one - t)).div_ceil(one);
    let times_w = (parabola << spacing).div_ceil(1 << LOSS_PLACES);
    let times_w_squared = (times_w << spacing).div_ceil(1 << LOSS_PLACES);
    (t + (times_w + times_w_squared).div_ceil(2)).min(one)
}

#[cfg(test)]
mod tests {
    use weft_circuits::noise::ratio;

    use super::*;

    #[test]
    fn a_split_never_lowers_the_loss() {
        for spacing in 20..=46 {
            for eighths in 0..8 {
                let width = libm::ldexp(1.0, spacing - LOSS_PLACES as i32);
                let exact = libm::expm1(-width * eighths as f64 / 8.0) / libm::expm1(-width);
                let share = share_above(eighths << (spacing - 3), spacing as u32);
                let excess = libm::ldexp(share as f64, -(SHARE_PLACES as i32)) - exact;
                assert!(
                    (-1e-15..width * width / 4.0 + 1e-15).contains(&excess),
                    "{excess}"
                );
            }
        }
    }

    /// Randomised response has a binomial number of each of its two losses.
    #[test]
    fn the_bound_is_above_the_exact_curve_and_close_to_it() {
        let (loss, times) = (0.0371, 333);
        let truthful = 1.0 / (1.0 + libm::exp(-loss));
        let atom = |loss: f64, mass: f64| Atom {
            loss: libm::ldexp(loss, LOSS_PLACES as i32).ceil() as i64,
            mass: libm::ldexp(mass, MASS_PLACES as i32) as u128,
        };
        let once = Losses::new(
            &[atom(-loss, 1.0 - truthful), atom(loss, truthful)],
            0,
            1 << 50,
        );
        let all = once.repeated(times);
        let exact = |epsilon: f64| {
            let mut mass = (1.0 - truthful).powi(times as i32);
            let mut delta = 0.0;
            for count in 0..=times {
                let loss = loss * (2.0 * count as f64 - times as f64);
                delta += mass * (1.0 - libm::exp(epsilon - loss)).max(0.0);
                mass *= (times - count) as f64 / (count + 1) as f64 * truthful / (1.0 - truthful);
            }
            delta
        };
        for epsilon in 1..5 {
            let bound = num_traits::ToPrimitive::to_f64(&all.delta(&ratio(epsilon, 1))).unwrap();
            let epsilon = epsilon as f64;
            assert!(
                (exact(epsilon)..exact(0.99 * epsilon)).contains(&bound),
                "{epsilon}: {bound}"
            );
        }
    }
}
