//! Every engine against the clear sums, and those against plain arithmetic.

mod seeded;
mod stocked;
mod support;

mod sums {
    mod case;
    mod examples;
    mod join;
    mod properties;
    mod series;
    mod shapes;
}
