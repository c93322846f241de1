//! `rhi probe`.

use crate::Result;
use rhi::{AdapterKind, Backend, CooperativeMatrix, Feature, Options, Rhi};
use serde_json::{Value, json};
use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Probes only vulkan, gl, gles, wgpu or null
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,
    /// Prints an array with an object for each backend
    #[arg(long)]
    json: bool,
}

type Probed = (Backend, rhi::Result<Rhi>);

pub fn run(arguments: Arguments, output: &mut dyn Write) -> Result<ExitCode> {
    let everything = Feature::ALL
        .iter()
        .copied()
        .fold(Options::new(), Options::request);
    let open = |backend| (backend, rhi::open_with(everything.clone().backend(backend)));
    let probed: Vec<Probed> = crate::chosen_backends(arguments.backend)
        .into_iter()
        .map(open)
        .collect();
    if arguments.json {
        writeln!(output, "{:#}", Value::from_iter(probed.iter().map(as_json)))?;
    } else {
        write_table(&probed, output)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn kind_name(kind: AdapterKind) -> &'static str {
    match kind {
        AdapterKind::Discrete => "discrete",
        AdapterKind::Integrated => "integrated",
        AdapterKind::Virtual => "virtual",
        AdapterKind::Software => "software",
        _ => "unknown",
    }
}

fn as_json((backend, opened): &Probed) -> Value {
    let rhi = match opened {
        Ok(rhi) => rhi,
        Err(error) => {
            return json!({ "backend": backend.name(), "available": false, "reason": error.to_string(), "features": [], "limits": {} });
        }
    };
    let limit = |(name, numbers): (&str, Vec<u64>)| {
        (
            name.to_owned(),
            if let [only] = numbers[..] {
                json!(only)
            } else {
                json!(numbers)
            },
        )
    };
    json!({
        "backend": backend.name(),
        "available": true,
        "device": rhi.adapter().name,
        "kind": kind_name(rhi.adapter().kind),
        "driver": rhi.adapter().driver,
        "features": Vec::from_iter(rhi.features().iter().map(Feature::name)),
        "limits": serde_json::Map::from_iter(rhi.limits().iter().map(limit)),
        "cooperative_matrices": Value::from_iter(rhi.cooperative_matrices().iter().map(matrix_as_json)),
    })
}

fn matrix_as_json(product: &CooperativeMatrix) -> Value {
    json!({
        "m": product.m, "n": product.n, "k": product.k, "saturates": product.saturates,
        "a": product.a.to_string(), "b": product.b.to_string(), "c": product.c.to_string(), "result": product.result.to_string(),
    })
}

fn write_table(probed: &[Probed], output: &mut dyn Write) -> std::io::Result<()> {
    for (backend, opened) in probed {
        match opened.as_ref().map(Rhi::adapter) {
            Ok(adapter) => writeln!(
                output,
                "{backend:8}{} ({}; {})",
                adapter.name,
                kind_name(adapter.kind),
                adapter.driver
            )?,
            Err(error) => writeln!(output, "{backend:8}unavailable: {error}")?,
        }
    }
    let devices: Vec<&Rhi> = probed.iter().flat_map(|(_, opened)| opened).collect();
    if devices.is_empty() {
        return Ok(());
    }
    let row = |title: &str, cell: &dyn Fn(&Rhi) -> String| {
        Vec::from_iter(
            [title.into()]
                .into_iter()
                .chain(devices.iter().map(|rhi| cell(rhi))),
        )
    };
    let heading = |title| [Vec::new(), row(title, &|rhi| rhi.backend().to_string())];
    let features = Feature::ALL.iter().map(|&feature| {
        row(feature.name(), &|rhi| {
            if rhi.has(feature) { "yes" } else { "-" }.into()
        })
    });
    let limits = devices[0]
        .limits()
        .iter()
        .enumerate()
        .map(|(position, (name, _))| {
            row(name, &|rhi| {
                let numbers = rhi
                    .limits()
                    .iter()
                    .nth(position)
                    .into_iter()
                    .flat_map(|(_, numbers)| numbers);
                Vec::from_iter(numbers.map(|number| number.to_string())).join("x")
            })
        });
    let rows: Vec<Vec<String>> = heading("FEATURE")
        .into_iter()
        .chain(features)
        .chain(heading("LIMIT"))
        .chain(limits)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(String::len)
            .max()
            .unwrap_or(0)
            + 2
    };
    rows.iter().try_for_each(|row| {
        let line: String = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}", width(column)))
            .collect();
        writeln!(output, "{}", line.trim_end())
    })?;
    for rhi in devices
        .iter()
        .filter(|rhi| rhi.has(Feature::CooperativeMatrices))
    {
        writeln!(output, "\nCOOPERATIVE MATRICES on {}", rhi.backend())?;
        for product in rhi.cooperative_matrices() {
            writeln!(output, "{product}")?;
        }
    }
    Ok(())
}
