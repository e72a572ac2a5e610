import java.io.File;
import java.io.IOException;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.tools.ExecFileLoader;
import org.jacoco.report.IReportVisitor;
import org.jacoco.report.xml.XMLFormatter;

/** Prints JaCoCo's XML for jacoco.exec and classes/. Debian packages JaCoCo without its command line. */
class JacocoReport {
    public static void main(String[] arguments) throws IOException {
        ExecFileLoader run = new ExecFileLoader();
        run.load(new File("jacoco.exec"));
        CoverageBuilder coverage = new CoverageBuilder();
        new Analyzer(run.getExecutionDataStore(), coverage).analyzeAll(new File("classes"));
        IReportVisitor report = new XMLFormatter().createVisitor(System.out);
        report.visitInfo(java.util.List.of(), run.getExecutionDataStore().getContents());
        report.visitBundle(coverage.getBundle("tickets"), null);
        report.visitEnd();
    }
}
