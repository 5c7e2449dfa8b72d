//! `compute`: a method author's program, on this site's inputs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use weft_protocols::io::{Blobs, Io, Resumable};
use weft_protocols::machine::{Recipients, Source};
use weft_protocols::ring::Ring;
use weft_protocols::{Site, party_of};

use super::kept::check_same_runs;
use super::program::Compiled;
use super::request::input_fields;
use super::runnable::{Outputs, Runnable, result_json};
use super::values::{self, Elements};
use crate::error::{Result, error, require};
use crate::home::{Claim, Home};
use crate::session::{Context, Input, Job, Start, Started};

#[derive(Serialize, Deserialize)]
pub struct ComputeJob {
    kernel: Runnable,
    /// The names of the kept vectors that it reads.
    reads: BTreeSet<String>,
    /// For its kept outputs, in their order.
    claims: Vec<Claim>,
}

#[derive(Serialize)]
struct Computed {
    ring: Ring,
    outputs: Outputs,
}

impl Job for ComputeJob {
    const COMMAND: &str = "compute";

    fn start(start: Start) -> Result<Started<Self>> {
        let home = start.home;
        let compiled = Compiled::new(start.job, start.charter, &|name| home.kept_vector(name))?;
        let me = start.charter.site(&home.identity.name)?;
        store_inputs(start.blobs, &compiled, me, start.input)?;
        store_kept(start.blobs, &compiled, me, home)?;
        if party_of(me).is_some() {
            store_constants(start.blobs, &compiled)?;
        }
        Ok(Started {
            is_auditable: false,
            job: ComputeJob {
                kernel: compiled.kernel,
                reads: compiled.kept.names(),
                claims: home.claim(compiled.to_keep)?,
            },
            digest: compiled.digest,
            epoch: compiled.kept.digest(),
            sites: None,
        })
    }

    fn run(&self, io: &mut Io, context: &Context) -> Resumable<String> {
        check_same_runs(context.epochs, &self.reads)?;
        io.stage("compute");
        self.kernel.run(io)?;
        if !self.claims.is_empty() {
            let me = io.me();
            io.step("keep", |step| Ok(self.keep(step.blobs, me, context)?))?;
        }
        Ok(result_json(&Computed {
            ring: self.kernel.ring,
            outputs: self.kernel.result(io)?,
        })?)
    }
}

impl ComputeJob {
    fn keep(&self, blobs: &mut dyn Blobs, me: Site, context: &Context) -> Result<()> {
        let machine = self.kernel.machine();
        let outputs = self.kernel.program.outputs();
        let is_kept = |&index: &usize| outputs[index].recipients == Recipients::Kept;
        let indices = Vec::from_iter((0..outputs.len()).filter(is_kept));
        let residues = |place: usize| {
            Ok(machine
                .output(blobs, me, indices[place])?
                .unwrap_or_default())
        };
        context
            .home
            .keep(context.transcript, &self.claims, residues)
    }
}

fn store_kept(blobs: &mut dyn Blobs, compiled: &Compiled, me: Site, home: &Home) -> Result<()> {
    let machine = compiled.kernel.machine();
    for (input, vector) in &compiled.kept_vectors {
        if let Some(kept) = compiled.kept.get(input)
            && kept.description.source.is_at(me)
        {
            machine.store(blobs, *vector, &home.kept_residues(kept)?)?;
        }
    }
    Ok(())
}

/// `input` must have exactly those that this site supplies.
fn store_inputs(
    blobs: &mut dyn Blobs,
    compiled: &Compiled,
    me: Site,
    input: Option<&Input>,
) -> Result<()> {
    let machine = compiled.kernel.machine();
    let mut given = input_fields(input)?;
    for private in &compiled.private {
        let elements = match private.source {
            Source::Owner(owner) if owner == me => Elements::Within(&private.bound),
            Source::Shared if party_of(me).is_some() => Elements::Shares,
            _ => continue,
        };
        let name = &private.name;
        let values = given
            .remove(name)
            .ok_or_else(|| error!(BadRequest, "this site must supply the input {name:?}"))?;
        let residues = values::read(
            values,
            compiled.kernel.ring,
            private.input.value.length,
            elements,
        )
        .map_err(|cause| cause.at(format_args!("input {name:?}")))?;
        machine.store(blobs, private.input.vector, &residues)?;
    }
    require!(
        given.is_empty(),
        BadRequest,
        "the program takes no input {:?} from this site",
        given.keys()
    );
    Ok(())
}

fn store_constants(blobs: &mut dyn Blobs, compiled: &Compiled) -> Result<()> {
    let machine = compiled.kernel.machine();
    for constant in &compiled.constants {
        let ring = compiled.kernel.program.ring(constant.vector);
        let mut residues = Vec::new();
        for value in &constant.values {
            ring.push(value, &mut residues);
        }
        machine.store(blobs, constant.vector, &residues)?;
    }
    Ok(())
}
