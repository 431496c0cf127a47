//! A square of elements copied across its diagonal, by shuffles.

use super::lanes::{Lanes, Needs};
use crate::printer::Printer;
use loopmill_ir::{Access, Loop, Rewriter, Stmt, Value};
use loopmill_plan::cpu::Varying;

pub(super) fn print(printer: &mut Printer, rows: &Loop, count: u32, needs: &mut Needs) {
    let [Stmt::Loop(columns)] = &rows.body[..] else { unreachable!("a square has two loops") };
    let [Stmt::Load { access: from, .. }, Stmt::Store { access: to, .. }] = &columns.body[..] else {
        unreachable!("a square is only copied")
    };
    let (element, varying) = (printer.kernel[from.array].element, Varying::of(&printer.values, rows));
    let mut lanes = Lanes::new(printer, varying, count, element.bytes(), needs);
    let address = |printer: &mut Printer, access: &Access, place: [u32; 2]| {
        let place: [Value; 2] = place.map(|at| printer.values.index(at.into()));
        let (mut access, mut rewriter) =
            (access.clone(), Rewriter::with([rows.index, columns.index].into_iter().zip(place)));
        access.subscripts.iter_mut().for_each(|at| *at = rewriter.value(&mut printer.values, *at));
        format!("&{}", printer.element(&access))
    };
    let ty = lanes.ty(element);
    lanes.open("");
    let mut vectors = Vec::new();
    for row in 0..count {
        let address = address(lanes.printer, from, [row, 0]);
        vectors.push(lanes.declare(element, "", &format!("{ty}_load({address})")));
    }
    // Each round exchanges one bit of the row's number with that of the lane's.
    for bit in (0..count.ilog2()).map(|round| 1 << round) {
        for low in (0..count).filter(|row| row & bit == 0) {
            let [a, b] = [low, low + bit].map(|row| vectors[row as usize].clone());
            for (row, own) in [(low, 0), (low + bit, bit)] {
                let text =
                    lanes.picked(element, &a, &b, |lane| (lane & !bit | own) + if lane & bit == 0 { 0 } else { count });
                vectors[row as usize] = lanes.declare(element, "", &text);
            }
        }
    }
    for (column, vector) in (0..count).zip(vectors) {
        let address = address(lanes.printer, to, [0, column]);
        lanes.printer.line(format!("{ty}_store_some({address}, {vector}, LM_ALL({count}));"));
    }
    lanes.close();
}
