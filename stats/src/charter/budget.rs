//! What makes `[privacy]` well formed, and the ε that it allows.

use weft_privacy::accounting::{Accounting, Privacy, delta_limits, epsilon_limits};
use weft_privacy::decimal::Decimal;

use crate::error::{Result, require};

pub fn check_epsilon(name: &str, epsilon: &Decimal) -> Result<()> {
    let limits = epsilon_limits();
    require!(
        limits.contains(epsilon),
        BadRequest,
        "`{name}` must be from {} to {}",
        limits.start(),
        limits.end()
    );
    Ok(())
}

/// The ε of a study or a training, which is the charter's unless it asks for less.
pub fn resolve_epsilon(kind: &str, asked: Option<&Decimal>, privacy: &Privacy) -> Result<Decimal> {
    let most = &privacy.epsilon;
    let epsilon = asked.unwrap_or(most);
    require!(
        epsilon <= most,
        NotAllowed,
        "the {kind} asks for epsilon {epsilon}, and the charter allows {most}"
    );
    check_epsilon("epsilon", epsilon)?;
    Ok(epsilon.clone())
}

pub fn check_delta(delta: &Decimal) -> Result<()> {
    let limits = delta_limits();
    require!(
        limits.contains(delta),
        BadRequest,
        "`delta` must be at least {:e}, since it pays for the sampler's rounding, and below {}",
        limits.start.to_f64(),
        limits.end
    );
    Ok(())
}

pub fn check_privacy(privacy: &Privacy) -> Result<()> {
    check_epsilon("epsilon", &privacy.epsilon)?;
    check_epsilon("link_epsilon", &privacy.link_epsilon)?;
    if !privacy.is_pure() {
        check_delta(&privacy.delta).map_err(|cause| cause.at("unless it is 0"))?;
    }
    let zero = Decimal::default();
    require!(
        privacy.total_epsilon >= zero && privacy.total_delta >= zero,
        BadRequest,
        "a total can't be negative"
    );
    // The filter draws each release's noise as close to the ideal as one of the total ε would need.
    let most = epsilon_limits().end().clone();
    require!(
        privacy.accounting == Accounting::Basic || privacy.total_epsilon <= most,
        BadRequest,
        "with Rényi accounting `total_epsilon` is at most {most}"
    );
    Ok(())
}
