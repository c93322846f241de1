//! One page, with nothing outside it, of all that a replay has found.

use super::{Findings, summary};
use crate::Result;
use base64::Engine;
use rhi_replay::{Barrier, Difference, Outline, Picture, Submission, frame_name};
use std::fmt::{Display, Write};
use std::path::Path;

/// Shows text as text, whatever characters it has.
fn text(text: &str) -> impl Display + '_ {
    html_escape::encode_text(text)
}

pub fn page(file: &Path, findings: &Findings, outline: &Outline) -> Result<String> {
    let mut page = String::from(include_str!("report.html"));
    let title = format!(
        "Replay of {}",
        file.file_name().unwrap_or_default().display()
    );
    writeln!(page, "<title>{0}</title>\n<h1>{0}</h1>", text(&title))?;

    let mut verdict = Vec::new();
    summary::write_capture(&findings.capture, &mut verdict)?;
    summary::write_replay(&findings.adapter, &findings.replay, &mut verdict)?;
    if let Some(comparison) = &findings.comparison {
        summary::write_comparison(comparison, &mut verdict)?;
    }
    writeln!(page, "<pre>{}</pre>", text(&String::from_utf8(verdict)?))?;
    write_pictures(&mut page, findings)?;

    writeln!(page, "<h2>Schedule</h2>")?;
    writeln!(
        page,
        "<p>The commands of one phase may run side by side, and one barrier precedes each phase. Each pass was timed by itself."
    )?;
    if outline.is_shortened {
        writeln!(
            page,
            "The capture is long, so only its first frames are shown."
        )?;
    }
    let mut is_first_frame = true;
    for submission in outline
        .submissions
        .iter()
        .filter(|submission| !submission.phases.is_empty())
    {
        let is_open = submission.frame.is_some() && std::mem::take(&mut is_first_frame);
        write_submission(&mut page, submission, is_open)?;
    }
    Ok(page)
}

fn write_pictures(page: &mut String, findings: &Findings) -> Result<()> {
    let mut pictures = String::new();
    if let Some(finding) = findings
        .comparison
        .iter()
        .find_map(|comparison| comparison.finding.as_ref())
    {
        write_sides(
            &mut pictures,
            &format!("After {}", finding.command),
            &finding.difference,
        )?;
    }
    for mismatch in &findings.replay.mismatches {
        let title = format!("In {}, {}", frame_name(mismatch.frame), mismatch.subject);
        write_sides(&mut pictures, &title, &mismatch.difference)?;
    }
    for shown in &findings.replay.pictures {
        let mut figures = vec![("replayed".into(), &shown.picture)];
        figures.extend(
            shown
                .differences
                .as_ref()
                .map(|picture| ("its differences from the captured one".into(), picture)),
        );
        write_figures(&mut pictures, &shown.title, &figures)?;
    }
    if !pictures.is_empty() {
        writeln!(page, "<h2>Pictures</h2>")?;
        writeln!(
            page,
            "<p>Differences are black where pixels are identical, blue within the tolerance, and white beyond it.\n{pictures}"
        )?;
    }
    Ok(())
}

fn write_sides(page: &mut String, title: &str, difference: &Difference) -> Result<()> {
    let mut figures = Vec::new();
    for side in &difference.sides {
        figures.extend(
            side.picture
                .as_ref()
                .map(|picture| (side.name.clone(), picture)),
        );
        figures.extend(
            side.differences
                .as_ref()
                .map(|picture| (format!("the differences of {}", side.name), picture)),
        );
    }
    write_figures(page, title, &figures)
}

fn write_figures(page: &mut String, title: &str, figures: &[(String, &Picture)]) -> Result<()> {
    if figures.is_empty() {
        return Ok(());
    }
    writeln!(page, "<h3>{}</h3>\n<div class=pictures>", text(title))?;
    for (caption, picture) in figures {
        let png = base64::prelude::BASE64_STANDARD.encode(png_of(picture)?);
        writeln!(
            page,
            "<figure><img alt='' src='data:image/png;base64,{png}'><figcaption>{}</figcaption></figure>",
            text(caption)
        )?;
    }
    Ok(writeln!(page, "</div>")?)
}

fn png_of(picture: &Picture) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let [width, height] = picture.size;
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture.pixels.as_flattened())?;
    writer.finish()?;
    Ok(file)
}

fn write_submission(page: &mut String, submission: &Submission, is_open: bool) -> Result<()> {
    let milliseconds = |time: std::time::Duration| time.as_secs_f64() * 1000.0;
    let total = milliseconds(submission.times.iter().map(|row| row.duration).sum());
    let time = if submission.times.is_empty() {
        String::new()
    } else {
        format!(", {total:.3} ms in passes")
    };
    let open = if is_open { " open" } else { "" };
    writeln!(
        page,
        "<details{open}><summary>{}{time}</summary>",
        frame_name(submission.frame)
    )?;
    if !submission.times.is_empty() {
        writeln!(page, "<table><tr><th>Pass<th><th>")?;
        for row in &submission.times {
            let own = milliseconds(row.duration);
            writeln!(
                page,
                "<tr><td>{}<td class=time>{own:.3} ms<td><meter max={total} value={own}></meter>",
                text(&row.name)
            )?;
        }
        writeln!(page, "</table>")?;
    }
    for phase in &submission.phases {
        write_barrier(page, &phase.barrier)?;
        writeln!(page, "<ul class=phase>")?;
        for command in &phase.commands {
            writeln!(page, "<li>{}", text(command))?;
        }
        writeln!(page, "</ul>")?;
    }
    Ok(writeln!(page, "</details>")?)
}

fn write_barrier(page: &mut String, barrier: &Barrier) -> Result<()> {
    let Some(first) = barrier.first() else {
        return Ok(());
    };
    let others = match barrier.len() - 1 {
        0 => String::new(),
        count => format!(", and {count} more"),
    };
    writeln!(
        page,
        "<details class=barrier><summary>Barrier for {}{others}</summary>",
        text(&first.resource)
    )?;
    writeln!(page, "<table><tr><th>Resource<th>Before<th>After")?;
    for cause in barrier {
        let earlier = if cause.is_from_earlier_work {
            ", in earlier work that may have finished anyway"
        } else {
            ""
        };
        writeln!(
            page,
            "<tr><td>{}<td>{}{earlier}<td>{}",
            text(&cause.resource),
            text(&cause.before),
            text(&cause.after)
        )?;
    }
    Ok(writeln!(page, "</table></details>")?)
}
