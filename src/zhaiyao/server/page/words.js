// All that the page says, in English and in Chinese. Some of it depends on the model's task.

const COMMON = {
  otherLanguage: ["中文", "English"],
  key: ["This server needs its API key", "请输入此服务的 API 密钥"],
  unlock: ["Continue", "继续"],
  text: ["Text", "原文"],
  paste: ["Paste a text here", "在此粘贴文本"],
  shortest: ["Shortest", "最短"],
  longest: ["Longest", "最长"],
  lengths: ["Lengths count characters of Chinese, or tokens.", "长度以字计，英文以词元计。"],
  keep: ["Terms to keep", "必须保留的词"],
  commas: ["Parted by commas", "用逗号分隔"],
  empty: ["The result appears here.", "结果将显示在这里。"],
  copied: ["from the source", "取自原文"],
  written: ["generated", "模型生成"],
  confidence: ["Confidence", "置信度"],
  lacking: ["Not in the source, so check:", "原文中没有，请核对："],
  unmet: ["Not every term could be kept. Try a greater length.", "未能保留全部词语，请放宽长度再试。"],
  cut: ["The text is long, so only a part of it was read.", "原文过长，只读取了其中一部分。"],
  alternatives: ["Alternatives", "候选结果"],
  point: ["Point at the result to see where it came from", "指向结果中的字词，查看它在原文中的出处"],
  table: ["A whole spreadsheet", "批量处理表格"],
  drop: ["Drop a file here, or choose one", "把文件拖到这里，或点击选择"],
  formats: ["xlsx, xls, ods, csv, tsv, txt or jsonl, up to 20 MB", "支持 xlsx、xls、ods、csv、tsv、txt、jsonl，最大 20 MB"],
  sheet: ["Sheet", "工作表"],
  columns: ["Tick the columns that hold the text", "勾选原文所在的列"],
  fill: ["Run on every row", "处理全部行"],
  download: ["Download", "下载结果"],
  offline: ["The server cannot be reached.", "无法连接到服务。"],
};

const BY_TASK = {
  summarize: { title: ["Summarize", "文本摘要"], go: ["Summarize", "生成摘要"], output: ["Summary", "摘要"] },
  translate: { title: ["Translate", "文本翻译"], go: ["Translate", "翻译"], output: ["Translation", "译文"] },
  lm: {
    title: ["Continue a text", "文本续写"],
    text: ["Beginning", "开头"],
    go: ["Continue", "续写"],
    output: ["Continuation", "续写结果"],
  },
};

export function word(key, task, chinese) {
  return (BY_TASK[task][key] ?? COMMON[key])[chinese ? 1 : 0];
}
