//! From a direction to a face of a cube map, by the table of CUDA's programming guide.

/// For each face, the axis and the sign of `s`, of `t`, and of the major axis.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

fn on_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| sign * vector[axis])
}

/// The face, and the coordinates on it from 0 to 1. The guide leaves ties open, and they go to the later axis.
pub fn project(direction: [f64; 3]) -> (usize, [f64; 2]) {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    let face = 2 * axis + usize::from(direction[axis] < 0.0);
    let [s, t, major] = on_face(face, direction);
    (face, [s, t].map(|minor| (minor / major + 1.0) / 2.0))
}

/// How the coordinates on a face change when the direction changes by `step`.
pub fn gradient(face: usize, direction: [f64; 3], step: [f64; 3]) -> [f64; 3] {
    let ([s, t, major], [ds, dt, dmajor]) = (on_face(face, direction), on_face(face, step));
    let change = |minor, dminor| (dminor * major - minor * dmajor) / (2.0 * major * major);
    [change(s, ds), change(t, dt), 0.0]
}

/// The face and the texel that lie just over an edge. Only one index may be outside the face.
pub fn across_edge(face: usize, texel: [i64; 2], size: u32) -> (usize, [i64; 2]) {
    let [s, t] = texel.map(|index| (2 * index + 1) as f64 / f64::from(size) - 1.0);
    let mut direction = [0.0; 3];
    for ((axis, sign), value) in FACES[face].into_iter().zip([s, t, 1.0]) {
        direction[axis] = sign * value;
    }
    let (face, place) = project(direction);
    (face, place.map(|coordinate| ((coordinate * f64::from(size)) as i64).min(i64::from(size) - 1)))
}
