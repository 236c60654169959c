/* Where -loopdep-embed-report puts a report. A linker joins them, and each ends in a zero byte. */
#ifndef LD_REPORT_SECTION_H
#define LD_REPORT_SECTION_H

#define LD_REPORT_SECTION ".loopdep.report"

#endif
