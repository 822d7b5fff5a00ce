// Score churn.onnx from Node.js, after `npm install onnxruntime-node`.
process.env.ORT_DISABLE_TELEMETRY ??= "1"; // or the runtime sends usage events to Microsoft
const { default: ort } = await import("onnxruntime-node");

const customers = [
  { "monthly fee": 95, contract: "monthly", joined: "2021-03-01" },
  { "monthly fee": NaN, contract: "yearly", joined: "2023-11-20" },
];
const column = (type, value) => new ort.Tensor(type, customers.map(value), [customers.length]);

const session = await ort.InferenceSession.create("churn.onnx");
const { probabilities, label } = await session.run({
  "monthly fee": column("float64", (customer) => customer["monthly fee"]),
  contract: column("string", (customer) => customer.contract),
  joined: column("float64", (customer) => Date.parse(customer.joined) / 1000),
});

const [, classes] = probabilities.dims;
label.data.forEach((name, row) => {
  const shares = Array.from(probabilities.data.slice(row * classes, (row + 1) * classes));
  console.log(name, ...shares.map((probability) => probability.toFixed(6)));
});
