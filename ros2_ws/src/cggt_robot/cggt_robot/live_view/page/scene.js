// The cell in three dimensions, with WebGL 2. Lengths are metres in the robot's base frame.
const FIELD_OF_VIEW = 0.75, NEAR = 0.05, FAR = 10, TAP_PIXELS = 6;
const LINKS = 11, HAND_LINKS = 3;
const VERTEX_BYTES = 20, POINT_BYTES = 16;
const HEAD = "#version 300 es\nuniform mat4 camera; out vec4 colour;\n";
const FRAGMENT = "#version 300 es\nprecision mediump float; in vec4 colour; out vec4 pixel; void main() { pixel = colour; }";
const SHADERS = {
  // Its attributes are those of arm_model.VERTEX. A tint with any alpha draws a ghost.
  arm: `uniform mat4 links[${LINKS}]; uniform vec4 tint; uniform vec3 eye;
    layout(location = 0) in vec3 xyz; layout(location = 1) in vec3 normal; layout(location = 2) in vec4 rgbLink;
    void main() {
      mat4 link = links[int(rgbLink.a)];
      vec4 at = link * vec4(xyz, 1);
      vec3 facing = mat3(link) * normal;
      float light = 0.38 + 0.42 * abs(dot(facing, normalize(eye - at.xyz))) + 0.2 * facing.z;
      gl_Position = camera * at;
      colour = tint.a > 0.0 ? vec4(tint.rgb * (0.3 + light), tint.a) : vec4((0.08 + rgbLink.rgb / 275.0) * light, 1);
    }`,
  // Its attributes are those of cloud.POINT.
  cloud: `uniform float size; layout(location = 0) in vec3 xyz; layout(location = 1) in vec4 bgra;
    void main() {
      gl_Position = camera * vec4(xyz, 1);
      gl_PointSize = size / gl_Position.w;
      colour = vec4(0.85 * bgra.bgr, 1);
    }`,
  // WebGL's own lines are one pixel wide, so each is a strip that faces the viewer.
  lines: `uniform vec4 tint; uniform vec3 eye; uniform float size;
    layout(location = 0) in vec3 from; layout(location = 1) in vec3 to;
    void main() {
      vec3 at = gl_VertexID < 2 ? from : to, aside = normalize(cross(to - from, eye - at));
      gl_Position = camera * vec4(at + aside * size * (float(gl_VertexID % 2) - 0.5), 1);
      colour = tint;
    }`,
};

const dot = (a, b) => a.reduce((sum, each, axis) => sum + each * b[axis], 0);
const sum = (...terms) => [0, 1, 2].map((axis) => terms.reduce((all, [share, vector]) => all + share * vector[axis], 0));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Scene {
  constructor(canvas, onTap) {
    Object.assign(this, { canvas, gl: canvas.getContext("webgl2", { alpha: false }), isVisible: false });
    Object.assign(this, { azimuth: null, elevation: 0.5, distance: 1.35 });
    if (!this.gl) return canvas.replaceWith("This browser has no WebGL 2, which the 3-D scene needs.");
    this.parts = Object.fromEntries(Object.entries(SHADERS).map(([name, source]) => [name, this.#compile(source)]));
    new IntersectionObserver((entries) => (this.isVisible = entries.at(-1).isIntersecting)).observe(canvas);
    this.#listen(onTap);
  }

  setModel(name, bytes) {
    const { gl } = this, end = 4 + VERTEX_BYTES * new Uint32Array(bytes, 0, 1)[0];
    const vertices = new Uint8Array(bytes.slice(4, end)), corners = new Uint32Array(bytes, end);
    this.#fill("arm", vertices, VERTEX_BYTES, [[3, gl.FLOAT, false, 0], [3, gl.BYTE, true, 12], [4, gl.UNSIGNED_BYTE, false, 16]]);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, corners, gl.STATIC_DRAW);
    const handFrom = corners.findIndex((corner) => vertices[(corner + 1) * VERTEX_BYTES - 1] >= LINKS - HAND_LINKS);
    Object.assign(this, { model: name, corners: corners.length, handFrom });
  }

  show(state, cloud) {
    const { gl } = this;
    this.#fill("cloud", cloud, POINT_BYTES, [[3, gl.FLOAT, false, 0], [4, gl.UNSIGNED_BYTE, true, 12]]);
    Object.assign(this, { state, points: cloud.byteLength / POINT_BYTES });
    this.azimuth ??= state.cell.azimuth;
    return this.#redraw();
  }

  #redraw() {
    return (this.drawing ??= new Promise(requestAnimationFrame).then(() => {
      this.drawing = null;
      if (this.state) this.#draw();
    }));
  }

  #draw() {
    const { gl, canvas, state } = this, { links, ghost, lines, colours } = state;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((each) => Math.round(each * Math.min(devicePixelRatio, 2)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clearColor(0.1, 0.125, 0.17, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.uniform1f(this.#use("cloud")("size"), 0.009 * height * this.#axes().focal / 2);
    gl.drawArrays(gl.POINTS, 0, this.points);
    this.#drawLines(state.cell.lines, [120, 130, 150], 0.0015);
    for (const name of ["path", "place"]) this.#drawLines(lines[name], colours[name], 0.004);
    if (links) this.#drawArm(links, [0, 0, 0, 0], 0);
    const unused = Array(LINKS - HAND_LINKS).fill(ghost?.[0]);
    if (ghost) this.#drawArm([...unused, ...ghost], [...colours.grasp.map((each) => each / 255), 0.55], this.handFrom);
  }

  #drawArm(links, tint, from) {
    const { gl } = this, uniform = this.#use("arm");
    gl.uniformMatrix4fv(uniform("links"), true, links.flat(2));
    gl.uniform4fv(uniform("tint"), tint);
    gl.drawElements(gl.TRIANGLES, this.corners - from, gl.UNSIGNED_INT, 4 * from);
  }

  #drawLines(lines, colour, size) {
    const { gl } = this;
    this.#fill("lines", new Float32Array(lines.flat(2)), 24, [[3, gl.FLOAT, false, 0], [3, gl.FLOAT, false, 12]], 1);
    const uniform = this.#use("lines");
    gl.uniform4f(uniform("tint"), ...colour.map((each) => each / 255), 1);
    gl.uniform1f(uniform("size"), size);
    gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, lines.length);
  }

  // The viewer circles the cell's middle. The field of view spans the canvas's shorter side.
  #axes() {
    const [cos, sin, level, high] = [this.azimuth, this.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    const back = [level * cos, level * sin, high], aspect = this.canvas.clientWidth / this.canvas.clientHeight;
    const eye = sum([1, this.state.cell.middle], [this.distance, back]);
    const focal = Math.min(aspect, 1) / Math.tan(FIELD_OF_VIEW / 2);
    return { eye, back, aspect, focal, right: [-sin, cos, 0], up: [-high * cos, -high * sin, level] };
  }

  #use(name) {
    const { gl } = this, { program, arrays } = this.parts[name], { eye, right, up, back, aspect, focal } = this.#axes();
    const uniform = (key) => gl.getUniformLocation(program, key);
    const row = (axis, scale, offset = 0) => [...axis.map((each) => each * scale), offset - scale * dot(axis, eye)];
    const depth = row(back, (FAR + NEAR) / (NEAR - FAR), (2 * FAR * NEAR) / (NEAR - FAR));
    gl.useProgram(program);
    gl.bindVertexArray(arrays);
    gl.uniformMatrix4fv(uniform("camera"), true, [...row(right, focal / aspect), ...row(up, focal), ...depth, ...row(back, -1)]);
    gl.uniform3fv(uniform("eye"), eye);
    return uniform;
  }

  #fill(name, data, stride, attributes, divisor = 0) {
    const { gl } = this, { arrays, buffer } = this.parts[name];
    gl.bindVertexArray(arrays);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.DYNAMIC_DRAW);
    attributes.forEach(([size, type, isNormalised, offset], index) => {
      gl.enableVertexAttribArray(index);
      gl.vertexAttribPointer(index, size, type, isNormalised, stride, offset);
      gl.vertexAttribDivisor(index, divisor);
    });
  }

  #compile(source) {
    const { gl } = this, program = gl.createProgram();
    for (const [kind, text] of [[gl.VERTEX_SHADER, HEAD + source], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, text);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) console.error(gl.getProgramInfoLog(program));
    return { program, arrays: gl.createVertexArray(), buffer: gl.createBuffer() };
  }

  // A drag turns the view, the wheel zooms it, and a tap gives its ray.
  #listen(onTap) {
    const { canvas } = this;
    let last = null, dragged = 0;
    canvas.onpointerdown = (event) => {
      [last, dragged] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (event.pointerId !== last?.pointerId || !this.state) return;
      const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [last, dragged] = [event, dragged + Math.hypot(across, down)];
      this.azimuth -= across / 150;
      this.elevation = clamp(this.elevation + down / 150, 0.03, 1.5);
      this.#redraw();
    };
    canvas.onpointerup = canvas.onpointercancel = () => (last = null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.distance = clamp(this.distance * Math.exp(event.deltaY / 800), 0.4, 3);
      this.#redraw();
    };
    canvas.onclick = ({ offsetX, offsetY }) => {
      if (dragged > TAP_PIXELS || !this.state) return;
      const { eye, right, up, back, aspect, focal } = this.#axes();
      const [across, upwards] = [(2 * offsetX) / canvas.clientWidth - 1, 1 - (2 * offsetY) / canvas.clientHeight];
      onTap([eye, sum([(across * aspect) / focal, right], [upwards / focal, up], [-1, back])]);
    };
  }
}
